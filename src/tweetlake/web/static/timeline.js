// A selection's timeline, and the ways to choose a time range from it.
import { go, setting, withQuery } from "./address.js";
import { useAnswer } from "./api.js";
import { Chart } from "./chart.js";
import { html } from "./html.js";
import { Answer, Choice, Panel, Take } from "./parts.js";
import { during } from "./query.js";
import { counted } from "./words.js";

export const MOST_PERIODS = 10_000;
const PERIODS = { "": "Auto", hour: "Hour", day: "Day", week: "Week", month: "Month", year: "Year" };

export const timelineOf = (q) => ["count", { q, by: setting("by") ?? "auto" }];
export const dated = (rows) => rows.filter((row) => row.period);
export const PeriodChoice = () => html`<${Choice} name="by" label="By" options=${PERIODS} />`;

// What `auto` chose shows in the periods' names.
export function lengthOf([first, second]) {
  if (setting("by") || first.length !== 10) return setting("by") ?? { 4: "year", 7: "month" }[first.length] ?? "hour";
  return new Date(second) - new Date(first) > 86_400_000 ? "week" : "day";
}

// A timeline starts and ends with its posts, so at its ends the query's own limits stay.
export function queryBetween(selection, periods, first, last) {
  return during(selection, { since: first ? periods[first] : undefined, until: periods[last + 1] });
}

export function Timeline({ selection, title = "Timeline", waits = false, leadTo = withQuery }) {
  const question = timelineOf(selection.q);
  const answer = useAnswer(!waits && ["count", { ...question[1], limit: MOST_PERIODS }]);
  // Gaps take longer to find than counts, so they are marked later.
  const gaps = useAnswer(answer.rows && ["count", { ...question[1], gaps: true, limit: MOST_PERIODS }]);
  const tools = html`<${Dates} selection=${selection} leadTo=${leadTo} /><${PeriodChoice} /><${Take} question=${question} />`;
  return html`<${Panel} title=${title} tools=${tools} class="timeline">
    <${Answer} answer=${answer} empty="No posts to count.">${(rows) => {
      const periods = dated(rows).map((row) => row.period), untimed = rows.find((row) => !row.period);
      const choose = (first, last) => go(leadTo(queryBetween(selection, periods, first, last)));
      return html`
        ${periods.length > 0 && html`<${Chart} periods=${periods} by=${lengthOf(periods)} series=${[{ counts: dated(rows).map((row) => row.count) }]}
          gaps=${gaps.rows?.map((row) => row.gap)} onRange=${answer.hasMore ? undefined : choose} />`}
        ${answer.hasMore && html`<p class="error">Only the first ${counted(MOST_PERIODS, "period")} are shown. Choose a longer one.</p>`}
        ${untimed && html`<p class="quiet">Without a time: ${counted(untimed.count, "post")}.</p>`}`;
    }}<//>
  <//>`;
}

// For keyboards and phones, which cannot drag.
function Dates({ selection, leadTo }) {
  const given = (name) => selection.terms.map((own) => own.match(`^${name}:(\\d{4}-\\d\\d-\\d\\d)$`)?.[1]).find(Boolean) ?? "";
  const submit = (event) => {
    event.preventDefault();
    const ends = [...new FormData(event.target)].filter(([name, value]) => value !== given(name));
    go(leadTo(during(selection, Object.fromEntries(ends))));
    document.querySelector("main").focus({ preventScroll: true });
  };
  return html`<details name="popup"><summary>Dates</summary><form class="popup narrow" onSubmit=${submit}>
    <label>From <input type="date" name="since" defaultValue=${given("since")} /></label>
    <label>Before <input type="date" name="until" defaultValue=${given("until")} /></label>
    <button>Apply</button>
  </form></details>`;
}
