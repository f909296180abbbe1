import { useAnswer } from "../api.js";
import { Chart } from "../chart.js";
import { html } from "../html.js";
import { Asked, Code, Panel } from "../parts.js";
import { postsOf, term } from "../query.js";
import { dated } from "../timeline.js";
import { counted, time } from "../words.js";

export function Home({ selection }) {
  if (!selection.posts) return html`<${Empty} />`;
  return html`
    <h1><a href=${postsOf("")}>${counted(selection.posts, "post")}</a></h1>
    <${Panel} title="Try a query"><ul class="examples">
      <${Example} field="hashtag" about="The commonest hashtag, without retweets" query=${([tag]) => `${tag} -is:retweet`} />
      <${Example} field="hashtag" about="Either of two, with a link" query=${([, a, b]) => b && `(${a} OR ${b}) has:links`} />
      <${Example} field="cashtag" about="The commonest cashtag" query=${([tag]) => tag} />
      <${Example} field="author" about="The most active author" query=${([author]) => author} />
      <${Example} field="mention" about="The most mentioned account" query=${([name]) => name} />
      <${Example} field="domain" about="Links to the commonest site" query=${(_, [site]) => `domain:${site}`} />
    </ul><//>
    <${Asked} title="Collections" question=${["collections", {}]} paged="page" size=${24}>${(rows) => html`
      <ul class="cards">${rows.map((row) => html`<${Collection} key=${row.collection} ...${row} />`)}</ul>`}
    <//>`;
}

function Example({ field, about, query }) {
  const { rows = [] } = useAnswer(["top", { q: "", field, limit: 3 }], "value");
  const values = rows.filter((row) => row.label === row.value).map((row) => row.value);
  const q = values.length > 0 && query(values.map((value) => term(field, value)), values);
  return q && html`<li><a href=${postsOf(q)}><code><bdi>${q}</bdi></code><span class="quiet">${about}</span></a></li>`;
}

function Collection({ collection, posts, first, last, category, description }) {
  const q = term("collection", collection), answer = useAnswer(["count", { q, by: "auto", limit: 1000 }]);
  const rows = dated(answer.rows ?? []);
  return html`<li><a href=${postsOf(q)}>
    <h3><bdi>${collection}</bdi> ${category && html`<bdi class="badge">${category}</bdi>`}</h3>
    <p>${counted(posts, "post")}</p>
    <p class="quiet">${first ? [...new Set([time(first, false), time(last, false)])].join(" to ") : "No dates"}</p>
    ${description && html`<p class="quiet" dir="auto">${description}</p>`}
    <div class="spark" aria-busy=${answer.isLoading}>${rows.length > 0 && html`
      <${Chart} isSmall height=${44} periods=${rows.map((row) => row.period)} series=${[{ counts: rows.map((row) => row.count) }]} />`}
    </div>
  </a></li>`;
}

function Empty() {
  return html`<h1>This lake has no posts yet</h1>
    <${Panel} title="Load some">
      <p>Name a collection, and the files or folders that hold its posts: JSON, CSV, Excel, archives or MySQL dumps. Then reload this page.</p>
      <${Code} title="Command" text="tweetlake load my-collection tweets/" />
      <p>Or look around a lake of made-up posts first.</p>
      <${Code} title="Demo" text=${"tweetlake demo\ntweetlake serve --lake demo-lake --port 8001"} />
    <//>`;
}
