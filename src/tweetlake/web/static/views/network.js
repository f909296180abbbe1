import { setting } from "../address.js";
import { useAnswer } from "../api.js";
import { drawNetwork } from "../draw_network.js";
import { html } from "../html.js";
import { useEffect, useRef, useState } from "../libraries/preact.js";
import { Answer, Bars, Choice, link, Panel, Take } from "../parts.js";
import { accountAddress, narrowed, term } from "../query.js";
import { counted } from "../words.js";

const KINDS = { "": "Retweets", mention: "Mentions", reply: "Replies", quote: "Quotes", hashtag: "Hashtags together", coshare: "Shared links" };
const FILES = { gexf: "Gephi", graphml: "GraphML", html: "Web page", png: "PNG", svg: "SVG" };
// For each kind, the fields that find the posts behind a node's incoming edges: by its id, and by its name.
const BEHIND = {
  retweet: ["retweet_of_author_id", "retweets_of"],
  reply: ["reply_to_author_id", "to"],
  quote: ["quote_of_author_id", "quote_of_author"],
  coshare: ["author_id", "author"],
  mention: [null, "mention"],
  hashtag: [null, "hashtag"],
};

export function Network({ selection }) {
  const kind = setting("kind") ?? "retweet", question = ["graph", { q: selection.q, kind, nodes: setting("nodes") ?? 1000 }];
  const answer = useAnswer(question);
  const tools = html`<${Choice} name="kind" label="Ties" options=${KINDS} />
    <${Choice} name="nodes" label="Nodes" options=${{ 300: "300", "": "1,000", 3000: "3,000" }} />
    <${Take} question=${question} formats=${FILES} />`;
  return html`<${Panel} title="Network" tools=${tools}><${Answer} answer=${answer}>${(graph) =>
    graph.id.length ? html`<${Drawing} ...${{ selection, kind, graph }} />` : html`<p class="quiet">These posts have no such ties. Try another kind.</p>`}
  <//><//>`;
}

function Drawing({ selection, kind, graph }) {
  const box = useRef(), network = useRef();
  const [chosen, setChosen] = useState(-1), [isDrawn, setDrawn] = useState(false), [found, setFound] = useState(null);
  useEffect(() => {
    import("../libraries/cytoscape.js").then(() => {
      network.current = box.current && drawNetwork(box.current, graph, setChosen);
      setDrawn(true);
    });
    return () => network.current?.destroy();
  }, [graph]);

  // An account whose id is unknown goes by its handle.
  const idOf = (n) => (/^\d+$|:/.test(graph.id[n]) ? graph.id[n] : null);
  const name = (n) => (kind === "hashtag" ? `#${graph.label[n].replace(/^#/, "")}` : `@${graph.label[n]}`);
  function postsOf(n) {
    const [byId, byName] = BEHIND[kind];
    return narrowed(selection, byId && graph.label[n] === graph.id[n] && idOf(n) ? term(byId, graph.id[n]) : term(byName, name(n).slice(1)));
  }
  const ties = (n) => `${kind === "hashtag" || kind === "coshare" ? "with" : "by"} ${counted(graph.in_degree[n], kind === "hashtag" ? "tag" : "user")}`;
  const bar = (n) => ({ label: name(n), size: graph.rank[n], text: ties(n), href: postsOf(n) });
  return html`<div class="network">
    <div>
      <p class="tools">
        <input type="search" aria-label="Find a node" placeholder="Find a node" onInput=${({ target }) => setFound(network.current?.search(target.value) ?? null)} />
        <button onClick=${() => network.current?.zoom(1.5)} aria-label="Zoom in">+</button>
        <button onClick=${() => network.current?.zoom(1 / 1.5)} aria-label="Zoom out">−</button>
        <button onClick=${() => network.current?.fit()}>Show all</button>
        <span role="status" class="tools">${chosen < 0 && found !== null && `${counted(found, "node")} found`}${chosen >= 0 && html`
          <b><bdi>${name(chosen)}</bdi></b> place ${chosen + 1}
          ${link(postsOf(chosen), `${ties(chosen)}: the posts`)}
          ${kind !== "hashtag" && link(accountAddress(idOf(chosen), graph.label[chosen]), "Account")}`}
        </span>
      </p>
      <div class="stage" ref=${box} tabindex="0" role="img" aria-busy=${!isDrawn}
        aria-label="The network. Drag or use the arrow keys to pan, and scroll or use + and - to zoom."></div>
      <p class="quiet">${graph.about}</p>
    </div>
    <div>
      <h3>Top ${kind === "hashtag" ? "hashtags" : "accounts"} by PageRank</h3>
      <${Bars} bars=${[...graph.id.keys()].slice(0, 12).map(bar)} />
      <h3>Communities, with their nodes in view</h3>
      <p class="legend">${Object.entries(graph.legend).map(([colour, text]) => html`
        <button class="chip" onClick=${() => network.current?.showCommunity(colour)}><i style=${{ background: colour }}></i><bdi>${text}</bdi></button>`)}
      </p>
    </div>
  </div>`;
}
