import { setting } from "../address.js";
import { maskSetting, useAnswer } from "../api.js";
import { html } from "../html.js";
import { Answer, Asked, Bars, link, Values } from "../parts.js";
import { CARD_COLUMNS, Posts } from "../post_card.js";
import { accountAddress, postsOf, term } from "../query.js";
import { Timeline } from "../timeline.js";
import { counted, time } from "../words.js";

export function Account() {
  const id = setting("id"), handle = setting("handle");
  const own = id ? term("author_id", id) : term("author", handle ?? "");
  const latest = useAnswer(["search", { q: own, limit: 1, ...maskSetting() }]);
  const count = useAnswer(["count", { q: own }]).rows?.[0].count;
  return html`<${Answer} answer=${{ ...latest, rows: latest.rows && [latest.rows[0] ?? { author: handle, author_id: id }] }}>${([post]) => html`
    <h1><bdi>${post.author_name}</bdi> <bdi class="quiet">${post.author ? `@${post.author}` : post.author_id}</bdi></h1>
    ${post.author_description && html`<p dir="auto" class="about">${post.author_description}</p>`}
    <p class="facts about">
      ${count !== undefined && link(postsOf(own), `${counted(count, "post")} in this lake`)}
      ${post.author_location && html`<bdi>${post.author_location}</bdi>`}
      ${post.followers != null && html`<span>${counted(post.followers, "follower")} on ${time(post.created_at, false)}</span>`}
      ${post.author_id && html`<span>Id ${post.author_id}</span>`}
    </p>
    ${post.id && html`<${Timeline} title="Activity" selection=${{ q: own, terms: [own] }} leadTo=${postsOf} />`}
    <div class="halves">
      <${Asked} title="Latest posts" question=${["search", { q: own, ...maskSetting() }]} more=${{ columns: CARD_COLUMNS }} size=${10} empty="The lake holds no post of this account.">
        ${(rows) => html`<${Posts} rows=${rows} />`}
      <//>
      <div>
        ${post.author_id && html`<${Similar} id=${post.author_id} />`}
        <${Contacts} title="Mentions" terms=${[own, "-is:retweet"]} field="mention" />
        <${Contacts} title="Retweets" terms=${[own]} field="retweets_of" />
        ${post.author && html`<${Contacts} title="Mentioned by" terms=${[term("mention", post.author), "-is:retweet"]} field="author" />`}
        <${Contacts} title="Retweeted by" terms=${[post.author ? term("retweets_of", post.author) : term("retweet_of_author_id", post.author_id)]} field=${post.author ? "author" : "author_id"} />
      </div>
    </div>`}
  <//>`;
}

function Contacts({ title, terms, field }) {
  return html`<${Asked} title=${title} question=${["top", { q: terms.join(" "), field }]} shown="value" size=${6} empty="Nobody.">
    ${(rows) => html`<${Values} selection=${{ terms }} field=${field} rows=${rows} />`}
  <//>`;
}

function Similar({ id }) {
  const bar = (row) => ({ label: row.author ? `@${row.author}` : row.author_id, size: row.score, text: `score ${row.score.toFixed(2)}`, href: accountAddress(row.author_id) });
  return html`<${Asked} title="Similar users" question=${["similar", { user_id: id, ...maskSetting() }]} size=${6} empty="No contact is alike.">
    ${(rows) => html`<${Bars} bars=${rows.filter((row) => row.author_id !== id).map(bar)} />`}
  <//>`;
}
