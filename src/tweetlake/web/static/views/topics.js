import { changed, setting } from "../address.js";
import { maskSetting } from "../api.js";
import { html } from "../html.js";
import { Asked, Bars, link } from "../parts.js";
import { CARD_COLUMNS, Posts } from "../post_card.js";
import { joined, postsOf } from "../query.js";

export function Topics({ selection }) {
  const word = setting("word"), q = word ? joined(selection, JSON.stringify(word)) : selection.q;
  const bar = (row) => ({ label: row.label, size: row.score, text: row.score.toLocaleString("en", { maximumSignificantDigits: 4 }), href: changed({ word: row.word }) });
  const tools = word && [html`<a class="chip" href=${changed({ word: undefined })} aria-label="Remove ${word}"><bdi>${word}</bdi> ×</a>`, link(postsOf(q), "All its posts")];
  return html`<div class="beside">
    <${Asked} title="Topic words" question=${["topics", { q: selection.q }]} shown="word" size=${30} empty="These posts have no words.">
      ${(rows) => html`<p class="quiet">Words that set posts apart. The numbers are scores, weighted by the posts' impact.</p><${Bars} bars=${rows.map(bar)} />`}
    <//>
    <${Asked} title="Posts of most impact" question=${["search", { q, sort: "impact", ...maskSetting() }]} more=${{ columns: CARD_COLUMNS, matches: true }} size=${10} tools=${tools}>
      ${(rows) => html`<${Posts} rows=${rows} />`}
    <//>
  </div>`;
}
