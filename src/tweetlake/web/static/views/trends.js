import { changed, go, setting, settings, withQuery } from "../address.js";
import { apiAddress, fetchAnswer, useAnswer, useAnswers } from "../api.js";
import { Chart, COLOURS, periodLabel } from "../chart.js";
import { html } from "../html.js";
import { useState } from "../libraries/preact.js";
import { Answer, Asked, Bars, link, Panel, Take } from "../parts.js";
import { joined, narrowed, postsOf, term } from "../query.js";
import { dated, lengthOf, MOST_PERIODS, PeriodChoice, queryBetween, timelineOf } from "../timeline.js";
import { counted, number } from "../words.js";

export function Trends({ selection }) {
  const tags = useAnswer(["top", { q: selection.q, field: "hashtag", limit: 5 }], "value");
  const whole = useAnswer(["count", { ...timelineOf(selection.q)[1], limit: MOST_PERIODS }]);
  const usual = tags.rows?.filter((row) => row.label === row.value).map((row) => term("hashtag", row.value));
  const compared = setting("compare") === undefined ? usual : settings("compare").filter(Boolean).slice(0, COLOURS.length);
  const hashtag = setting("related") ?? [...selection.terms, ...(compared ?? [])].find((own) => /^#[^*,]+$/.test(own))?.slice(1);
  const [fault, setFault] = useState(null);
  async function add(event) {
    event.preventDefault();
    const q = event.target.elements.added.value.trim();
    const { error } = await fetchAnswer(apiAddress(["selection", { q }])).then(({ rows }) => rows[0], ({ message }) => ({ error: message }));
    setFault(error);
    if (error) return;
    go(changed({ compare: [...new Set([...(compared ?? []), q])].slice(-COLOURS.length) }));
    event.target.reset();
  }
  const tools = html`<form onSubmit=${add}><input name="added" required aria-label="A tag or query to compare" placeholder="#tag or any query" /> <button>Compare</button></form><${PeriodChoice} />`;
  return html`
    <${Panel} title="Compared within these posts" tools=${tools}>
      ${fault && html`<p class="error" role="alert">${fault}</p>`}
      <${Answer} answer=${compared ? whole : tags}>${(rows) => whole.hasMore ? html`<p class="error">These posts span more than ${counted(MOST_PERIODS, "period")}. Choose a longer one.</p>` : html`<${Comparison} selection=${selection} compared=${compared} periods=${dated(rows).map((row) => row.period)} />`}<//>
    <//>
    ${hashtag && html`<${Related} selection=${selection} hashtag=${hashtag} />`}`;
}

function Comparison({ selection, compared, periods }) {
  if (!periods.length) return html`<p class="quiet">These posts have no times.</p>`;
  if (!compared.length) return html`<p class="quiet">Add a hashtag or a query to compare.</p>`;
  const terms = compared.map((own) => (/\s/.test(own) ? `(${own})` : own));
  const questions = terms.map((own) => ["count", { q: joined(selection, own), by: lengthOf(periods) }]);
  return html`<${Lines} ...${{ selection, compared, periods, terms, questions }} />`;
}

function Lines({ selection, compared, periods, terms, questions }) {
  const answer = useAnswers(questions.map(([name, parameters]) => [name, { ...parameters, limit: MOST_PERIODS }]));
  const series = answer.all?.map(({ rows }, n) => {
    const counts = new Map(rows.map((row) => [row.period, row.count]));
    return { label: compared[n], counts: periods.map((period) => counts.get(period) ?? 0), total: rows.reduce((sum, row) => sum + row.count, 0) };
  });
  const choose = (first, last) => go(withQuery(queryBetween(selection, periods, first, last)));
  const without = (n) => changed({ compare: compared.length > 1 ? compared.toSpliced(n, 1) : "" });
  function facts({ counts, total }, n) {
    const peak = counts.indexOf(Math.max(...counts)), own = { terms: [...selection.terms, terms[n]] };
    return html`${link(narrowed(selection, terms[n]), counted(total, "post"))}
      ${counts[peak] > 0 && link(postsOf(queryBetween(own, periods, peak, peak)), `peak ${number(counts[peak])} at ${periodLabel(periods[peak])}`)}
      <${Take} question=${questions[n]} />`;
  }
  return html`
    <${Answer} answer=${answer}>${() => html`<${Chart} periods=${periods} by=${lengthOf(periods)} series=${series} height=${320} onRange=${choose} />`}<//>
    <ul class="series" data-stays>${compared.map((own, n) => html`<li>
      <a class="chip" href=${without(n)} aria-label="Remove ${own}"><i style=${{ background: COLOURS[n] }}></i><bdi>${own}</bdi> ×</a>
      ${series && facts(series[n], n)}
    </li>`)}</ul>`;
}

function Related({ selection, hashtag }) {
  // Within a tag's own posts, every companion would seem to belong to it alone.
  const own = term("hashtag", hashtag), wider = { terms: selection.terms.filter((other) => other.toLowerCase() !== own.toLowerCase()) };
  const choose = (event) => (event.preventDefault(), go(changed({ related: event.target.elements.tag.value.trim().replace(/^#/, "") })));
  const tools = html`<form onSubmit=${choose}><input name="tag" required aria-label="Another hashtag" placeholder="Another hashtag" /> <button>Show</button></form>`;
  const bar = (row) => ({
    label: `#${row.label}`,
    size: row.jaccard,
    text: `${counted(row.count, "post")} · Jaccard ${row.jaccard.toFixed(3)}`,
    href: narrowed(wider, own, term("hashtag", row.hashtag)),
  });
  return html`<${Asked} title=${html`Used with <bdi>#${hashtag}</bdi>`} question=${["related", { q: joined(wider), hashtag }]} shown="hashtag"
    size=${20} tools=${tools} empty="No hashtag is often used with it.">${(rows) => html`<${Bars} bars=${rows.map(bar)} />`}<//>`;
}
