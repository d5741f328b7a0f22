import type { Row } from '../remote/rows.js';

/**
 * When records are deleted or inserted between two requests, others move from one page to its neighbour, and neither
 * answer may have them. Given a page as it is now, this finds them at its edges. It gives nothing where the list has
 * changed too much to tell. `page` and `neighbours` are the JSON texts of records that have been read.
 */
export function shiftedRecords(
  page: readonly string[],
  neighbours: readonly string[],
  pageAgain: readonly Row[],
): Row[] | undefined {
  const [own, near] = [new Set(page), new Set(neighbours)];
  const texts = pageAgain.map((record) => JSON.stringify(record));
  const [first, last] = [
    texts.findIndex((text) => own.has(text)),
    texts.findLastIndex((text) => own.has(text)),
  ];
  const shifted = pageAgain.filter(
    (_, index) => (index < first || index > last) && !near.has(texts[index] as string),
  );
  if (shifted.length > 0 && hasSameIds(page, pageAgain)) return [];
  return last < 0 ? undefined : shifted;
}

/** Records may have been updated, or have something new in each answer, such as a signed link. Ids tell that none moved. */
function hasSameIds(texts: readonly string[], again: readonly Row[]): boolean {
  const records: Row[] = texts.map((text) => JSON.parse(text));
  const names = Object.keys(records[0] ?? {}).filter((name) => /(?:id|key|code)$/i.test(name));
  const idsOf = (rows: readonly Row[]): string[] =>
    rows.map((row) => JSON.stringify(names.map((name) => row[name])));
  const ids = idsOf(records);
  return names.length > 0 && new Set(ids).size === ids.length && ids.join() === idsOf(again).join();
}
