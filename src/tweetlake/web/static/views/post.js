import { fresh, setting } from "../address.js";
import { maskSetting, useAnswer } from "../api.js";
import { html } from "../html.js";
import { Answer, Asked, link, Panel, Take } from "../parts.js";
import { CARD_COLUMNS, Post, Posts } from "../post_card.js";
import { postsOf, term } from "../query.js";
import { counted, time } from "../words.js";

export function OnePost() {
  const id = setting("id") ?? "", question = ["search", { q: term("id", id), ...maskSetting() }];
  const answer = useAnswer(["search", { ...question[1], raw: true }]);
  const retweets = { q: term("retweet_of_id", id) }, count = useAnswer(["count", retweets]).rows?.[0].count;
  const cards = { more: { columns: CARD_COLUMNS }, size: 20 };
  return html`<h1>Post <bdi class="quiet">${id}</bdi></h1>
    <div class="halves">
      <div>
        <${Panel} title="The post" tools=${html`<${Take} question=${question} />`}>
          <${Answer} answer=${answer} empty="The lake does not hold this post. Others may still refer to it.">${([post]) => html`<${Post} post=${post} />`}<//>
        <//>
        <${Asked} title="Thread" question=${["thread", { post_id: id, ...maskSetting() }]} paged="thread" ...${cards} empty="No replies are in the lake.">
          ${(rows) => (rows.some((row) => row.id !== id) || setting("thread") ? html`<${Posts} rows=${rows} current=${id} />` : html`<p class="quiet">No replies are in the lake.</p>`)}
        <//>
        <${Asked} title="Retweets" question=${["search", { ...retweets, sort: "oldest", ...maskSetting() }]} ...${cards} size=${5}
          tools=${count > 0 && link(postsOf(retweets.q), counted(count, "retweet"))} empty="No retweets are in the lake.">${(rows) => html`<${Posts} rows=${rows} />`}<//>
      </div>
      <div>${answer.rows?.map((post) => html`<${Origin} post=${post} /><${SourceRecord} post=${post} />`)}</div>
    </div>`;
}

function Origin({ post }) {
  const loads = useAnswer(["loads", { collection: post.collection, limit: 10_000 }]).rows;
  const entry = loads?.find((row) => row.load === post.load && row.source === post.source);
  const facts = {
    Collection: link(postsOf(term("collection", post.collection)), post.collection),
    Load: link(postsOf(`load:${post.load}`), post.load),
    Loaded: entry && time(entry.loaded_at),
    Source: post.source,
    Line: post.line,
    Format: entry?.format,
    "SHA-256": entry?.sha256,
    Client: post.client,
    Language: post.lang,
    Place: post.place,
  };
  return html`<${Panel} title="Where it came from" tools=${link(fresh({ view: "ledger", collection: post.collection }), "Ledger")}>
    <dl>${Object.entries(facts).map(([name, value]) => value != null && html`<dt>${name}</dt><dd><bdi>${value}</bdi></dd>`)}</dl>
  <//>`;
}

// Only white space changes, since parsing would round long ids.
function indented(record) {
  let depth = 0;
  const line = () => `\n${"  ".repeat(Math.min(Math.max(depth, 0), 20))}`;
  const laidOut = (token) => {
    if (token.length > 1) return token;
    if ("{[".includes(token)) return (depth++, token + line());
    if ("}]".includes(token)) return (depth--, line() + token);
    return { ",": `,${line()}`, ":": ": " }[token] ?? "";
  };
  return record.startsWith("{") ? record.replace(/"(?:[^"\\]|\\.)*"|\[\]|\{\}|[{}[\],:\s]/g, laidOut) : record;
}

function SourceRecord({ post }) {
  const take = html`<${Take} question=${["export", { q: term("id", post.id) }]} formats=${{ raw: "As it came" }} />`;
  const records = [post.raw, post.context].filter(Boolean).map(indented).join("\n\n");
  return html`<${Panel} title="Source record" tools=${take}>
    <details open=${!maskSetting().mask}><summary>${maskSetting().mask ? "Show it. It is not masked." : "Record"}</summary>
      <pre class="record" tabindex="0" dir="ltr">${records}</pre>
    </details>
  <//>`;
}
