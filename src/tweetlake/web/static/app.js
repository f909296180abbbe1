// The frame of the page, and which view an address shows.
import { changed, fresh, go, isMasked, setting, settings, useAddress, withQuery } from "./address.js";
import { useAnswer } from "./api.js";
import { html } from "./html.js";
import { render, useEffect, useErrorBoundary } from "./libraries/preact.js";
import { Answer, Choice } from "./parts.js";
import { postsOf } from "./query.js";
import { QueryBox } from "./query_box.js";
import { Account } from "./views/account.js";
import { Home } from "./views/home.js";
import { Ledger } from "./views/ledger.js";
import { Links } from "./views/links.js";
import { Places } from "./views/map.js";
import { Network } from "./views/network.js";
import { OnePost } from "./views/post.js";
import { AllValues, Search } from "./views/search.js";
import { Topics } from "./views/topics.js";
import { Trends } from "./views/trends.js";
import { counted } from "./words.js";

const TABS = { "": "Posts", trends: "Trends", topics: "Topics", network: "Network", map: "Map", links: "Links" };
const OF_SELECTION = { "": Search, trends: Trends, topics: Topics, network: Network, map: Places, links: Links, values: AllValues };
const OF_LAKE = { home: Home, ledger: Ledger, post: OnePost, account: Account };

function App() {
  useAddress();
  const q = setting("q") ?? "", view = setting("view") ?? (setting("q") === undefined ? "home" : "");
  const answer = useAnswer(["selection", { q }]);
  const selection = answer.rows && { ...answer.rows[0], q };
  useEffect(() => {
    document.title = [q, view === "home" ? "" : view, "tweetlake"].filter(Boolean).join(" · ");
  });
  return html`
    <a class="skip button" href="#main">Skip to the answer</a>
    <header class="top">
      <a class="brand" aria-label="tweetlake" href=${fresh({})}><img src="/page/icon.svg" alt="" width="24" height="24" /><span>tweetlake</span></a>
      <${QueryBox} selection=${selection} />
      <nav aria-label="Lake">
        <a href=${fresh({ view: "ledger" })} aria-current=${view === "ledger" ? "page" : undefined}>Ledger</a>
        <label><input type="checkbox" role="switch" checked=${isMasked()} onChange=${(event) => go(changed({ mask: event.target.checked || undefined }))} /> Mask words</label>
        <${Settings} load=${selection?.load} />
      </nav>
    </header>
    <main id="main" tabindex="-1" data-address=${location.search}>
      <${Answer} answer=${answer}>${() => html`<${View} key=${view} view=${view} selection=${selection} />`}<//>
    </main>`;
}

function View({ view, selection }) {
  const [error] = useErrorBoundary((error) => console.error(error));
  if (error) return html`<p class="error" role="alert">This view failed: ${error.message}</p>`;
  if (selection.error) return html`<h1>No answer</h1><p class="quiet">The message above says why. Mend that, or <a href="/">start again</a>.</p>`;
  if (Object.hasOwn(OF_LAKE, view)) return html`<${OF_LAKE[view]} selection=${selection} />`;
  if (!Object.hasOwn(OF_SELECTION, view)) return html`<h1>There is no such view</h1><a href=${postsOf(selection.q)}>Show the posts</a>`;
  const without = (n) => withQuery(selection.terms.toSpliced(n, 1).join(" "));
  return html`
    <div class="selection">
      <h1><a href=${postsOf(selection.q)}>${counted(selection.posts, "post")}</a></h1>
      ${selection.terms.map((term, n) => html`<a class="chip" href=${without(n)} aria-label="Remove ${term}"><bdi>${term}</bdi> ×</a>`)}
      ${setting("tz") && html`<a class="chip" href=${changed({ tz: undefined })}>${setting("tz")} ×</a>`}
      ${setting("as_of") && html`<a class="chip" href=${changed({ as_of: undefined })}>as of step ${selection.load} ×</a>`}
    </div>
    <nav class="tabs" aria-label="Views">${Object.entries(TABS).map(([name, title]) => html`
      <a href=${fresh({ q: selection.q, view: name || undefined, compare: settings("compare") })} aria-current=${name === view ? "page" : undefined}>${title}</a>`)}
    </nav>
    ${selection.posts ? html`<${OF_SELECTION[view]} selection=${selection} />` : html`<p class="panel quiet">No post matches. Remove a term, or end a word with * to find its other forms.</p>`}`;
}

function Settings({ load }) {
  const zones = [...new Set([setting("tz") ?? [], Intl.supportedValuesOf("timeZone")].flat())];
  const pin = (event) => go(changed({ as_of: event.target.checked ? load : undefined }));
  return html`<details name="popup"><summary>Settings</summary><div class="popup narrow">
    <${Choice} name="tz" label="Time zone" options=${{ "": "UTC", ...Object.fromEntries(zones.map((zone) => [zone, zone])) }} />
    <label><input type="checkbox" checked=${Boolean(setting("as_of"))} onChange=${pin} /> Pin to step ${load}, so that this address can be cited</label>
    <a href="/page/libraries/LICENCES.txt">Licences</a>
  </div></details>`;
}

addEventListener("pointerdown", ({ target }) => {
  for (const popup of document.querySelectorAll("details[name=popup][open]")) popup.open = popup.contains(target);
});
addEventListener("keydown", ({ key }) => {
  const popup = document.querySelector("details[name=popup][open]");
  if (key !== "Escape" || !popup) return;
  popup.open = false;
  popup.querySelector("summary").focus();
});
render(html`<${App} />`, document.body);
