import { changed, fresh, setting } from "../address.js";
import { html } from "../html.js";
import { Asked, link, Table } from "../parts.js";
import { postsOf, term } from "../query.js";
import { number, time } from "../words.js";

const OUTCOMES = ["Records", "Added", "Replaced", "Duplicates", "Notices", "Rejected"];
const DAY = 86_400_000;

export function Ledger() {
  const collection = setting("collection"), q = collection ? term("collection", collection) : "";
  const kept = (row, count) => (count ? link(postsOf(`load:${row.load} ${term("load_source", row.source)}`), number(count)) : "0");
  const loads = {
    Load: (row) => link(postsOf(`load:${row.load}`), row.load),
    When: (row) => time(row.loaded_at),
    Collection: (row) => link(fresh({ view: "ledger", collection: row.collection }), row.collection),
    Source: (row) => html`<span title=${row.source}>${row.source.split("/").at(-1)}</span>${row.problem && html`<p class="error">${row.problem}</p>`}`,
    Format: (row) => row.format,
    Records: (row) => number(row.records),
    Added: (row) => kept(row, row.added),
    Replaced: (row) => kept(row, row.replaced),
    Duplicates: (row) => number(row.duplicates),
    Notices: (row) => number(row.notices),
    Rejected: (row) => (row.rejected ? link("#rejects", number(row.rejected)) : "0"),
  };
  const rejects = {
    Load: (row) => row.load,
    Source: (row) => html`<span title=${row.source}>${row.source.split("/").at(-1)}</span>`,
    Line: (row) => number(row.line),
    Reason: (row) => row.reason,
  };
  const day = (moment, shift) => new Date(Date.parse(moment) + shift * DAY).toISOString().slice(0, 10);
  const gaps = {
    From: (row) => time(row.start),
    To: (row) => time(row.end),
    Cause: (row) => row.cause,
    Missed: (row) => number(row.missed),
    Around: (row) => row.start && row.end && link(postsOf(`${q} since:${day(row.start, -1)} until:${day(row.end, 2)}`.trim()), "Posts"),
  };
  return html`
    <div class="selection"><h1>Ledger</h1>
      ${collection && html`<a class="chip" href=${changed({ collection: undefined })} aria-label="Remove ${collection}"><bdi>${collection}</bdi> ×</a>`}
    </div>
    <${Asked} title="Loads" question=${["loads", { collection }]} paged="loads" size=${25} empty="Nothing has been loaded.">
      ${(rows) => html`<p class="quiet">Records = added + replaced + duplicates + notices + rejected. These are the counts of the day: a post that was later replaced, deleted or withdrawn no longer shows.</p><${Table} columns=${loads} numeric=${OUTCOMES} rows=${rows} />`}
    <//>
    <div id="rejects"><${Asked} title="Rejects" question=${["rejects", { collection }]} paged="rejects" size=${10} empty="Every record could be read.">
      ${(rows) => html`<${Table} columns=${rejects} numeric=${["Line"]} rows=${rows} />`}
    <//></div>
    <${Asked} title="Gaps" question=${["gaps", { q }]} paged="gaps" size=${25} empty="No outage, limit notice or unlikely silence is known.">
      ${(rows) => html`<${Table} columns=${gaps} numeric=${["Missed"]} rows=${rows} />`}
    <//>`;
}
