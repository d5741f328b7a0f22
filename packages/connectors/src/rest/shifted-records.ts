import type { Row } from '../remote/rows.js';

/**
 * When records are deleted between the requests for two neighbouring pages, others move from the second page to the
 * first, and neither answer has them. Given the first page as it is now, this finds them. It gives nothing where the
 * list has changed too much to tell. All three are JSON texts of records.
 */
export function shiftedRecords(
  first: readonly string[],
  second: readonly string[],
  firstAgain: readonly Row[],
): Row[] | undefined {
  const [before, after] = [new Set(first), new Set(second)];
  const texts = firstAgain.map((record) => JSON.stringify(record));
  const lastKnown = texts.findLastIndex((text) => before.has(text));
  if (lastKnown < Math.max(texts.length - 1, 0) && hasSameIds(first, firstAgain)) return [];
  if (lastKnown < 0) return undefined;
  return firstAgain.filter((_, index) => index > lastKnown && !after.has(texts[index] as string));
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
