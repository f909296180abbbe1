import { setting } from "../address.js";
import { html } from "../html.js";
import { Asked, Bars, Choice, link, Outside, Table } from "../parts.js";
import { narrowed, term } from "../query.js";
import { number, percent, time } from "../words.js";

const DIVISIONS = { "": "In total", year: "By year", collection: "By collection", category: "By category" };
const FILES = { html: "Web page", csv: "CSV", xlsx: "Excel", jsonl: "JSON lines" };
const MOST_ROWS = 10_000;

export function Links({ selection }) {
  const by = setting("division") ?? "total", { q } = selection;
  const columns = {
    Link: (row) => html`<${Outside} url=${row.url} />`,
    Posts: (row) => link(narrowed(selection, term("url", row.url)), number(row.posts)),
    State: (row) => [row.state, row.status].filter(Boolean).join(" "),
    "Led to": (row) => row.final_url && html`<${Outside} url=${row.final_url}>${row.final_domain}<//>`,
    Archived: (row) => (row.snapshot_url ? html`<${Outside} url=${row.snapshot_url}>${time(row.snapshot_at, false)}<//>` : row.archived),
  };
  return html`
    <${Asked} title="Link report" question=${["links/report", { q, by }]} size=${MOST_ROWS} formats=${FILES} empty="Nothing to report by this division."
      tools=${html`<${Choice} name="division" label="Show" options=${DIVISIONS} />`}>${(rows) => html`<${Report} selection=${selection} rows=${rows} />`}<//>
    <${Asked} title="Links" question=${["links/list", { q }]} paged="links" size=${25} empty="These posts have no links.">
      ${(rows) => html`<${Table} columns=${columns} numeric=${["Posts"]} rows=${rows} />`}
    <//>`;
}

function Report({ selection, rows }) {
  const groups = Map.groupBy(rows, (row) => row.group);
  return html`
    <p class="quiet">A URL counts once in a post, so a post with two links to a site counts twice for it.</p>
    ${!rows.some((row) => row.figure === "state") && html`<p class="quiet">No link has been checked yet. <code>tweetlake links resolve</code> finds where they lead.</p>`}
    ${rows.length === MOST_ROWS && html`<p class="error">The report is cut here. The download has all of it.</p>`}
    ${[...groups].map(([group, own], n) => {
      const figures = html`<div class="figures">${[...Map.groupBy(own, (row) => row.figure).values()].map((bars) => html`<${Figure} selection=${selection} rows=${bars} />`)}</div>`;
      return own[0].by === "total" ? figures : html`<details open=${!n}><summary><bdi>${group}</bdi></summary>${figures}</details>`;
    })}`;
}

function Figure({ selection, rows }) {
  const bar = (row) => {
    const terms = termsOf(row), interval = row.low === null ? "" : ` (${percent(row.low)} to ${percent(row.high)})`;
    return { label: row.value, size: row.share, text: `${number(row.count)} · ${percent(row.share)}${interval}`, href: terms && narrowed(selection, ...terms) };
  };
  return html`<div><h3>${rows[0].title}</h3><${Bars} bars=${rows.map(bar)} most=${rows[0].figure.startsWith("top_") ? undefined : 1} /></div>`;
}

// The terms for a row's posts. Figures that count unique links have none.
function termsOf({ figure, value, by, group }) {
  const year = /^\d+$/.test(group) ? [`since:${group}`, `until:${Number(group) + 1}`] : ["-since:0001"];
  const within = { total: [], year }[by] ?? [term(by, group)];
  const [, field, among] = figure.match(/^top_(?:archived_)?(url|domain|final_domain)s(.*)/) ?? [];
  if (field) return [...within, term(field, value), ...(among === "_in_retweets" ? ["is:retweet"] : [])];
  if (figure === "posts_with_urls") return [...within, "has:links"];
  return figure === "posts_by_urls" && value === "0" ? [...within, "-has:links"] : undefined;
}
