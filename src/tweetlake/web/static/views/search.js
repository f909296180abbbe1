import { fresh, isMasked, setting } from "../address.js";
import { maskSetting, useAnswer } from "../api.js";
import { html } from "../html.js";
import { useEffect, useState } from "../libraries/preact.js";
import { Answer, Asked, Choice, pageOf, Pager, Panel, Take, Values } from "../parts.js";
import { CARD_COLUMNS, Posts } from "../post_card.js";
import { Timeline } from "../timeline.js";
import { FIELDS } from "../words.js";

const SORTS = { "": "Newest", oldest: "Oldest", relevance: "Relevance", impact: "Impact" };
const FILES = { csv: "CSV", xlsx: "Excel", jsonl: "JSON lines", parquet: "Parquet", ids: "Ids only" };
const FACET_ROWS = 8;
// Posts have the server to themselves for so many milliseconds.
const HEAD_START = 150;

export function Search({ selection }) {
  const { q, has_words } = selection;
  const sort = (has_words || setting("sort") !== "relevance" ? setting("sort") : undefined) ?? "newest";
  const posts = useAnswer(["search", { q, sort, columns: CARD_COLUMNS, matches: true, ...maskSetting(), ...pageOf("page", 20) }]);
  const [hasStarted, setStarted] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setStarted(true), posts.isLoading ? HEAD_START : 0);
    return () => clearTimeout(timer);
  }, [posts.isLoading]);
  const tools = html`
    <a href="#facets" class="when-narrow">Facets</a>
    <${Choice} name="sort" label="Sort" options=${SORTS} disabled=${has_words ? [] : ["relevance"]} />
    <${Take} question=${["export", { q, ...maskSetting() }]} same=${["search", { q, sort, ...maskSetting() }]}
      formats=${isMasked() ? { ...FILES, ids: undefined } : { ...FILES, raw: "Source records" }} />`;
  return html`<div class="search">
    <${Timeline} selection=${selection} waits=${!hasStarted} />
    <${Panel} title="Posts" tools=${tools} class="results">
      <${Answer} answer=${posts} empty="No posts on this page.">${(rows) => html`<${Posts} rows=${rows} />`}<//>
      <${Pager} name="page" answer=${posts} />
    <//>
    <div class="facets" id="facets">${Object.keys(FIELDS).filter((field) => selection.fields.includes(field)).map((field) => html`
      <${Facet} key=${field} selection=${selection} field=${field} waits=${!hasStarted} />`)}
    </div>
  </div>`;
}

function Facet({ selection, field, waits }) {
  const answer = useAnswer(!waits && ["top", { q: selection.q, field, limit: FACET_ROWS }], "value");
  const all = html`<a href=${fresh({ q: selection.q, view: "values", field })} aria-label="All ${FIELDS[field]}">All</a>`;
  return answer.rows?.length !== 0 && html`<${Panel} title=${FIELDS[field]} tools=${all}>
    <${Answer} answer=${answer}>${(rows) => html`<${Values} selection=${selection} field=${field} rows=${rows} />`}<//>
  <//>`;
}

export function AllValues({ selection }) {
  const field = setting("field") ?? "hashtag";
  const fields = Object.fromEntries(selection.fields.map((name) => [name, FIELDS[name] ?? name]));
  return html`<${Asked} title=${FIELDS[field] ?? field} question=${["top", { q: selection.q, field }]} shown="value" paged="page"
    tools=${html`<${Choice} name="field" label="Field" options=${fields} />`} empty="These posts have none.">
    ${(rows) => html`<${Values} selection=${selection} field=${field} rows=${rows} />`}
  <//>`;
}
