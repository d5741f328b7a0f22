import { isSameSubject } from '../../model/privacy/ledger-entries.js';
import { extendPeriods } from '../../model/privacy/ownership-periods.js';
import { actionOf, applies, type LedgerMatch } from '../../model/privacy/scrub-row.js';
import type { ErasedKey } from '../../model/records/privacy-records.js';
import type { LedgerMatcher } from './ledger-matcher.js';

/** True if a match shows that the subject owns the row. False for another person's row that only refers to them. */
export function showsOwnership(table: string, match: LedgerMatch): boolean {
  return (
    !!match.link &&
    table !== match.erased.erasure.table &&
    applies(table, match) &&
    actionOf(table, match) !== 'detach'
  );
}

export interface MatchedRow {
  readonly fields: readonly string[];
  readonly matches: readonly LedgerMatch[];
  /** Where the row starts. Unset if the row is gone and only its link is left. */
  readonly start?: { readonly domain: string; readonly from: string };
}

/** Extends a child key's `present` ledger entries by these rows. There is one entry for each person who owned it. */
export function ownershipEntries(
  matcher: LedgerMatcher,
  bsk: number,
  present: readonly ErasedKey[],
  rows: readonly MatchedRow[],
): ErasedKey[] {
  const { layout } = matcher;
  const table = layout.table.name;
  const entries = [...present];
  for (const { fields, matches, start } of rows) {
    for (const { erased, link } of matches.filter((match) => showsOwnership(table, match))) {
      const place = entries.findIndex((entry) => isSameSubject(entry, erased));
      const entry = entries[place];
      const periods = extendPeriods(entry?.periods, link?.reference as string, start);
      if (entry) entries[place] = { ...entry, periods };
      else {
        const name = layout.keyOf(matcher.scrub(fields, matches)?.fields ?? fields);
        const pseudonym = name === layout.keyOf(fields) ? undefined : name;
        entries.push({ ...erased, table, bsk, periods, pseudonym });
      }
    }
  }
  return entries;
}
