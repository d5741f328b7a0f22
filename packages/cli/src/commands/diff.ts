import { isDeepStrictEqual } from 'node:util';
import type { Table } from '@red/core';
import { type Difference, diff } from '@red/historisation';
import { describeRow } from '../output/describe-values.js';
import { type Format, type Listing, printListing } from '../output/print-listing.js';
import { mistake } from '../session/explain-error.js';
import { findTable, readKnownAt } from '../session/find-table.js';
import type { Session } from '../session/session.js';

interface DiffFlags {
  readonly from?: string;
  readonly to?: string;
  readonly fromKnownAt?: string;
  readonly toKnownAt?: string;
  readonly domain?: string;
  readonly format: Format;
}

export async function showDifferences(session: Session, flags: DiffFlags, name: string): Promise<void> {
  if (flags.from === undefined && flags.fromKnownAt === undefined) {
    throw mistake('Say what to compare with: --from, --from-known-at, or both.');
  }
  const db = await session.toRead();
  const table = await findTable(db, name);
  const differences = await diff(db, table, {
    from: { on: flags.from ?? flags.to, knownAt: await readKnownAt(db, table, flags.fromKnownAt) },
    to: { on: flags.to, knownAt: await readKnownAt(db, table, flags.toKnownAt) },
    domain: flags.domain,
    signal: session.signal,
  });
  const listing = differenceListing(table, differences, flags.format);
  await printListing(session, flags.format, { ...listing, none: 'No differences.' });
}

type Shown = Omit<Difference, 'run' | 'knownAt'>;

/** A line for each value that differs. For a person, a row that came or went is one line. */
export function differenceListing(table: Table, items: readonly Shown[], format: Format): Listing<Shown> {
  const hasDomains = table.domains.length > 1;
  function lines({ change, key, domain, before, after }: Shown): unknown[][] {
    const start = [change, ...(hasDomains ? [domain] : []), ...table.key.map((name) => key[name])];
    const columns = Object.keys(after ?? before ?? {}).filter((name) => !table.key.includes(name));
    const differing = columns.filter((name) => !isDeepStrictEqual(before?.[name], after?.[name]));
    if (differing.length > 0 && (format !== 'table' || change === 'changed')) {
      return differing.map((name) => [...start, name, before?.[name], after?.[name]]);
    }
    return [
      [...start, undefined, ...[before, after].map((row) => row && (describeRow(row, columns) || undefined))],
    ];
  }
  return {
    items,
    header: ['change', ...(hasDomains ? ['domain'] : []), ...table.key, 'column', 'before', 'after'],
    lines,
  };
}
