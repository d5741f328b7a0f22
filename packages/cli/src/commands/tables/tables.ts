import { byColumns } from '../../output/print-listing.js';
import { readCatalogue } from '../../session/find-relation.js';
import type { Session } from '../../session/session.js';
import { type TableFacts, tableFacts } from './table-facts.js';

interface Entry extends Partial<TableFacts> {
  readonly name: string;
  readonly kind: 'table' | 'mart';
  readonly key: readonly string[];
  readonly columns: number;
}

export async function listTables(session: Session): Promise<void> {
  const db = await session.openToRead();
  const { tables, marts } = await readCatalogue(db);
  const entries: Entry[] = [];
  for (const table of tables) {
    const { name, key, columns } = table;
    const facts = await tableFacts(db, table, session.signal);
    entries.push({ name, kind: 'table', key, columns: columns.length, ...facts });
  }
  // A mart's rows are not counted, since that would run its SQL.
  for (const { name, key, columns } of marts)
    entries.push({ name, kind: 'mart', key, columns: columns.length });

  const listing = byColumns(entries, {
    name: ({ name }) => name,
    kind: ({ kind }) => kind,
    key: ({ key }) => key.join(', '),
    columns: ({ columns }) => columns,
    rows: ({ rows }) => rows,
    last_load: ({ lastLoad }) => lastLoad?.businessDate,
  });
  await session.print({ ...listing, none: 'No tables. `red load` makes one.' });
}
