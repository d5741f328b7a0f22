import { extendPeriods } from '../../model/privacy/ownership-periods.js';
import { actionOf, applies, type Hit, isSameSubject } from '../../model/privacy/scrub-row.js';
import type { ErasedKey } from '../../model/records/privacy-records.js';
import type { ErasureScreen } from './erasure-screen.js';

/** Whether a hit makes a row the subject's, and not another person's that merely refers to it. */
export function makesDependant(table: string, hit: Hit): boolean {
  return (
    !!hit.link &&
    table !== hit.erased.erasure.table &&
    applies(table, hit) &&
    actionOf(table, hit) !== 'detach'
  );
}

export interface HitRow {
  readonly fields: readonly string[];
  readonly hits: readonly Hit[];
  /** Unset where only a link is left of it. */
  readonly start?: { readonly domain: string; readonly from: string };
}

/** A key's lines in the ledger once it has had these rows: one for each subject whose it has been. */
export function dependantLines(
  screen: ErasureScreen,
  bsk: number,
  present: readonly ErasedKey[],
  rows: readonly HitRow[],
): ErasedKey[] {
  const { layout } = screen;
  const table = layout.table.name;
  const lines = [...present];
  for (const { fields, hits, start } of rows) {
    for (const { erased, link } of hits.filter((hit) => makesDependant(table, hit))) {
      const place = lines.findIndex((line) => isSameSubject(line, erased));
      const line = lines[place];
      const periods = extendPeriods(line?.periods, link?.reference as string, start);
      if (line) {
        lines[place] = { ...line, periods };
      } else {
        const name = layout.keyOf(screen.scrub(fields, hits)?.fields ?? fields);
        lines.push({
          ...erased,
          table,
          bsk,
          periods,
          pseudonym: name === layout.keyOf(fields) ? undefined : name,
        });
      }
    }
  }
  return lines;
}
