// A post as lists show it.
import { html } from "./html.js";
import { Outside } from "./parts.js";
import { accountAddress, postAddress, postsOf, term } from "./query.js";
import { counted, time } from "./words.js";

export const CARD_COLUMNS = "id,created_at,text,author,author_id,author_name,collection,likes,retweets,urls,hashtags,cashtags,mentions,retweet_of_id,reply_to_id,quote_of_id";
const TOKEN = /(^RT(?= @)|https?:\/\/(?:[!-~]*?\([!-(*-~]*\)(?![!-~]*[\w/=])|[!-~]*[\w/=])|@\w+(?:[@.-]\w+)*|[#$][\p{L}\p{N}\p{M}_]+)/u;
const NAMED = { "#": ["hashtag", "hashtags"], $: ["cashtag", "cashtags"], "@": ["mention", "mentions"] };
const REFERENCES = { retweet_of_id: "Retweet", reply_to_id: "Reply", quote_of_id: "Quote" };

export function Posts({ rows, current }) {
  return html`<div class="posts">${rows.map((post) => html`<${Post} key=${post.id} post=${post} isCurrent=${post.id === current} />`)}</div>`;
}

export function Post({ post, isCurrent }) {
  const counts = [post.likes > 0 && counted(post.likes, "like"), post.retweets > 0 && counted(post.retweets, "retweet")].filter(Boolean);
  return html`<article class="post" aria-current=${isCurrent || undefined}>
    <p class="byline">
      ${(post.author || post.author_id) && html`<a href=${accountAddress(post.author_id, post.author)} class="author">
        <b><bdi>${post.author_name}</bdi></b> <bdi>${post.author ? `@${post.author}` : post.author_id}</bdi>
      </a>`}
      <a href=${postAddress(post.id)} class="when" title="Open this post">${time(post.created_at)}</a>
    </p>
    <p class="text" dir="auto">${linked(post)}</p>
    ${!post.text && html`<p class="quiet">${post.retweet_of_id ? "A repost. Its record has no text." : "No text."}</p>`}
    ${post.urls?.filter((url) => !post.text?.includes(url)).map((url) => html`<p class="url"><${Outside} url=${url} /></p>`)}
    <p class="facts">
      ${Object.entries(REFERENCES).map(([column, text]) => post[column] && html`<a class="badge" href=${postAddress(column === "reply_to_id" ? post.id : post[column])}>${text}</a>`)}
      <a href=${postsOf(term("collection", post.collection))}><bdi>${post.collection}</bdi></a>
      ${counts.length > 0 && html`<span title="As the platform counted them">${counts.join(" · ")}</span>`}
      ${post.impact !== undefined && html`<span>Impact ${post.impact.toLocaleString("en")}</span>`}
    </p>
  </article>`;
}

function linked(post) {
  let start = 0;
  return (post.text ?? "").split(TOKEN).map((piece, n) => {
    const characters = [...piece], content = marked(characters, start, post.matches ?? []);
    start += characters.length;
    if (n % 2 === 0) return content;
    // Parts with a direction of their own do not decide that of the text.
    if (piece === "RT") return html`<span dir="ltr">${content}</span>`;
    if (!(piece[0] in NAMED)) return html`<${Outside} url=${piece}>${content}<//>`;
    const [field, column] = NAMED[piece[0]], written = piece.slice(1).toLowerCase();
    // Mastodon's text leaves the server out of a handle.
    const value = post[column]?.find((own) => [own, own.split("@")[0]].some((name) => name.toLowerCase() === written));
    if (!value) return content;
    const address = field === "mention" ? accountAddress(null, value) : postsOf(term(field, value));
    return html`<a href=${address} dir=${field === "hashtag" ? undefined : "ltr"}>${content}</a>`;
  });
}

// Matches count code points from the start of the text, in which these characters start at `start`.
function marked(characters, start, matches) {
  const cuts = [0, ...matches.flat().map((place) => Math.max(0, place - start)), characters.length];
  return cuts.slice(1).map((stop, n) => {
    const text = characters.slice(cuts[n], stop).join("");
    return n % 2 && text ? html`<mark>${text}</mark>` : text;
  });
}
