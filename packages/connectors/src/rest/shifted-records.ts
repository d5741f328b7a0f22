import type { Row } from '../values/row-maker.js';

/**
 * When records are deleted or inserted between two requests, others move to a neighbouring page, and may be in neither
 * response. This finds them at the edges of `pageAgain`, a later response for `page`. It gives undefined if the list
 * has changed too much to tell. `page` and `neighbours` are the records that have been read, as JSON.
 */
export function shiftedRecords(
  page: readonly string[],
  neighbours: readonly string[],
  pageAgain: readonly Row[],
): Row[] | undefined {
  const [own, near] = [new Set(page), new Set(neighbours)];
  const texts = pageAgain.map((record) => JSON.stringify(record));
  const first = texts.findIndex((text) => own.has(text));
  const last = texts.findLastIndex((text) => own.has(text));
  const shifted = pageAgain.filter(
    (_, index) => (index < first || index > last) && !near.has(texts[index] as string),
  );
  if (shifted.length > 0 && hasSameIds(page, pageAgain)) return [];
  return last < 0 ? undefined : shifted;
}

/** A record can differ without having moved: it was updated, or has a signed link. Equal ids show that none moved. */
function hasSameIds(texts: readonly string[], again: readonly Row[]): boolean {
  const records: Row[] = texts.map((text) => JSON.parse(text));
  const names = Object.keys(records[0] ?? {}).filter((name) => /(?:id|key|code)$/i.test(name));
  const idsOf = (rows: readonly Row[]): string[] =>
    rows.map((row) => JSON.stringify(names.map((name) => row[name])));
  const ids = idsOf(records);
  return names.length > 0 && new Set(ids).size === ids.length && ids.join() === idsOf(again).join();
}
