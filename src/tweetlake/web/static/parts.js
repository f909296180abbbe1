// What the views are built from.
import { changed, go, setting } from "./address.js";
import { apiAddress, useAnswer } from "./api.js";
import { html } from "./html.js";
import { useId, useState } from "./libraries/preact.js";
import { narrowed, term } from "./query.js";
import { number, valueLabel } from "./words.js";

// Shows an answer while it loads, when it fails, when it is empty, and else through its child, a function of the rows.
export function Answer({ answer, empty = "Nothing here.", children }) {
  if (answer.isLoading) return html`<p class="loading" role="status" aria-busy="true">Loading…</p>`;
  if (answer.error) return html`<p class="error" role="alert">${answer.error} <button onClick=${answer.retry}>Try again</button></p>`;
  return answer.rows?.length === 0 ? html`<p class="quiet">${empty}</p>` : children(answer.rows);
}

export function Panel({ title, tools, class: kind = "", children }) {
  const id = useId();
  return html`<section class="panel ${kind}" aria-labelledby=${id}>
    <header><h2 id=${id}>${title}</h2><div class="tools">${tools}</div></header>
    ${children}
  </section>`;
}

// A panel for one question. With `paged`, the name of its page in the address, it comes `size` rows at a time.
// `more` has parameters that only the page needs, and a download does not.
export function Asked({ question, shown, paged, size = 50, more, formats, tools, empty, children, ...panel }) {
  const [name, parameters] = question;
  const answer = useAnswer([name, { ...parameters, ...more, ...(paged ? pageOf(paged, size) : { limit: size }) }], shown);
  const take = html`<${Take} question=${question} formats=${formats} masks=${shown} />`;
  return html`<${Panel} ...${panel} tools=${[tools, take]}>
    <${Answer} answer=${answer} empty=${empty}>${children}<//>
    ${paged && html`<${Pager} name=${paged} answer=${answer} />`}
  <//>`;
}

const pageNumber = (name) => Math.max(1, parseInt(setting(name)) || 1);
export const pageOf = (name, size) => ({ limit: size, offset: (pageNumber(name) - 1) * size || undefined });

export function Pager({ name, answer }) {
  const page = pageNumber(name);
  if (!answer.rows || (page === 1 && !answer.hasMore)) return null;
  return html`<p class="pager" data-stays=${name === "page" ? undefined : ""}>
    ${page > 1 && html`<a href=${changed({ [name]: page > 2 ? page - 1 : undefined })}>← Previous</a>`}
    <span class="quiet">Page ${page}</span>
    ${answer.hasMore && html`<a href=${changed({ [name]: page + 1 })}>Next →</a>`}
  </p>`;
}

const FORMATS = { csv: "CSV", xlsx: "Excel", jsonl: "JSON lines", parquet: "Parquet" };

// The whole answer as a file, as a command and as a line of Python. `same` is the question for those two, if it differs.
export function Take({ question: [name, given], same, formats = FORMATS, masks }) {
  const [isOpen, setOpen] = useState(false);
  const question = [name, masks ? { ...given, mask: setting("mask") } : given];
  const format = Object.keys(formats)[0], [asked, parameters] = same ?? question;
  const how = useAnswer(isOpen && [asked, { ...parameters, format: same ? undefined : format, explain: true }]);
  return html`<details class="take" name="popup" onToggle=${(event) => setOpen(event.target.open)}>
    <summary>Download</summary>
    ${isOpen && html`<div class="popup">
      <p class="files">${Object.entries(formats).map(([format, text]) => text && html`<a class="button" href=${apiAddress(question, { format })} download>${text}</a>`)}</p>
      <${Answer} answer=${how}>${([{ command, python }]) => html`
        <${Code} title="Command" text=${command} />
        <${Code} title="Python" text=${`from tweetlake import Lake\n${python}`} />
        <p class="quiet">Both use the lake that $TWEETLAKE_LAKE names, or else ./lake.</p>`}<//>
    </div>`}
  </details>`;
}

export function Code({ title, text }) {
  const [isCopied, setCopied] = useState(false);
  const copy = () => navigator.clipboard.writeText(text).then(() => setCopied(true));
  return html`<div class="code">
    <b>${title}</b>
    ${navigator.clipboard && html`<button onClick=${copy} aria-label="Copy: ${title}">${isCopied ? "Copied" : "Copy"}</button>`}
    <pre dir="ltr">${text}</pre>
  </div>`;
}

// A setting that lives in the address.
export function Choice({ name, label, options, disabled = [] }) {
  const choose = (event) => go(changed({ [name]: event.target.value || undefined, page: undefined }));
  return html`<label>${label} <select onChange=${choose} value=${setting(name) ?? ""}>
    ${Object.entries(options).map(([value, text]) => html`<option value=${value} disabled=${disabled.includes(value)}>${text}</option>`)}
  </select></label>`;
}

// Each bar is { label, size, text, href }.
export function Bars({ bars, most = Math.max(...bars.map((bar) => bar.size)) }) {
  return html`<ol class="bars">${bars.map(({ label, size, text = number(size), href }) => {
    const Row = href ? "a" : "div";
    return html`<li><${Row} href=${href} title=${label} style=${{ "--share": `${most > 0 ? (100 * Math.max(size, 0)) / most : 0}%` }}>
      <bdi>${label}</bdi> <span>${text}</span>
    <//></li>`;
  })}</ol>`;
}

export function Values({ selection, field, rows }) {
  const bar = ({ value, label, count }) => ({
    label: valueLabel(field, label),
    size: count,
    href: narrowed(selection, term(field, value)),
  });
  return html`<${Bars} bars=${rows.map(bar)} />`;
}

// `columns` has a function of the row for each heading. Headings in `numeric` are set to the right.
export function Table({ columns, numeric = [], rows }) {
  const side = (heading) => (numeric.includes(heading) ? "numeric" : undefined);
  return html`<div class="wide" tabindex="0"><table>
    <thead><tr>${Object.keys(columns).map((heading) => html`<th scope="col" class=${side(heading)}>${heading}</th>`)}</tr></thead>
    <tbody>${rows.map((row) => html`<tr>
      ${Object.entries(columns).map(([heading, cell]) => html`<td class=${side(heading)}><bdi>${cell(row)}</bdi></td>`)}
    </tr>`)}</tbody>
  </table></div>`;
}

export const link = (href, text) => html`<a href=${href}>${text}</a>`;

// An address from a post. It is shown as the browser reads it, so that it cannot pass for another.
export function Outside({ url, children }) {
  const parsed = URL.canParse(url) && new URL(url);
  if (!["http:", "https:"].includes(parsed.protocol)) return html`<bdi>${children ?? url}</bdi>`;
  const shown = parsed.host + parsed.pathname.replace(/^\/$/, "") + parsed.search;
  return html`<a href=${parsed.href} dir="ltr" target="_blank" rel="noopener noreferrer nofollow">${children ?? shown}</a>`;
}
