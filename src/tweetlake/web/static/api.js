// Asking /api. A question is [name, parameters].
import { isMasked, setting, withChanges } from "./address.js";
import { useLayoutEffect, useState } from "./libraries/preact.js";

export function apiAddress([name, parameters], more = {}) {
  const pinned = { as_of: setting("as_of"), tz: "q" in parameters ? setting("tz") : undefined };
  return `/api/${name}${withChanges(new URLSearchParams(), { ...pinned, ...parameters, ...more })}`;
}

export async function fetchAnswer(address, signal) {
  const reply = await fetch(address, { signal }).catch(() => {
    throw new Error("The server does not answer. Is `tweetlake serve` still running?");
  });
  const body = await reply.json().catch(() => ({ error: `The server answered with status ${reply.status}.` }));
  if (body.error) throw new Error(body.error);
  return { rows: body, hasMore: reply.headers.has("link") };
}

// Gives { isLoading }, { error } or { all }, which has { rows, hasMore } for each question. Without questions it waits.
export function useAnswers(questions) {
  const addresses = questions?.map((question) => apiAddress(question));
  const [attempt, setAttempt] = useState(0);
  const key = JSON.stringify([addresses, attempt]);
  const [state, setState] = useState({});
  useLayoutEffect(() => {
    if (!addresses) return;
    const request = new AbortController();
    Promise.all(addresses.map((address) => fetchAnswer(address, request.signal))).then(
      (all) => setState({ key, all }),
      (error) => request.signal.aborted || setState({ key, error: error.message, retry: () => setAttempt(attempt + 1) }),
    );
    return () => request.abort();
  }, [key]);
  return state.key === key ? state : { isLoading: true };
}

// `shown` names a column that masking would spoil for links. Each row then has it as `label` too, masked if need be.
export function useAnswer(question, shown) {
  const masked = question && shown && isMasked() ? [[question[0], { ...question[1], mask: true }]] : [];
  const { all, ...state } = useAnswers(question ? [question, ...masked] : null);
  if (!all) return state;
  const rows = shown ? all[0].rows.map((row, n) => ({ ...row, label: (all.at(-1).rows[n] ?? {})[shown] })) : all[0].rows;
  return { ...all[0], rows };
}

export const maskSetting = () => ({ mask: isMasked() || undefined });
