import { isDeepStrictEqual } from 'node:util';
import type { Table } from '@red/core';
import type { Difference } from '@red/historisation';
import { describeRow } from './describe-values.js';
import type { Format, Listing } from './print-listing.js';

type Shown = Omit<Difference, 'run' | 'knownAt'>;

/** One line for each value that differs. In a table, a row that was added or deleted is a single line. */
export function differenceListing(
  table: Table,
  items: Listing<Shown>['items'],
  format: Format,
): Listing<Shown> {
  const hasDomains = table.domains.length > 1;
  function lines({ change, key, domain, before, after }: Shown): unknown[][] {
    const start = [change, ...(hasDomains ? [domain] : []), ...table.key.map((name) => key[name])];
    const columns = Object.keys(after ?? before ?? {}).filter((name) => !table.key.includes(name));
    const differing = columns.filter((name) => !isDeepStrictEqual(before?.[name], after?.[name]));
    if (differing.length > 0 && (format !== 'table' || change === 'changed'))
      return differing.map((name) => [...start, name, before?.[name], after?.[name]]);
    const wholeRows = [before, after].map((row) => row && (describeRow(row, columns) || undefined));
    return [[...start, undefined, ...wholeRows]];
  }
  const header = ['change', ...(hasDomains ? ['domain'] : []), ...table.key, 'column', 'before', 'after'];
  return { items, header, lines };
}
