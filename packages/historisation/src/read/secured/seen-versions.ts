import { type Fragment, identifier, sql } from '@red/core';
import { join, raw } from '@red/core/internal';
import type { CheckedReader } from '../../model/access/reader.js';
import type { VersionQuery } from '../../model/records/version-query.js';
import type { KeyedVersion } from '../../store/ports/history-store.js';
import { copyLinesOut } from '../../store/postgres/copy-lines.js';
import { keyedVersionColumns, knownColumns, readKeyedVersion } from '../../store/postgres/history-lines.js';
import { versionCondition } from '../../store/postgres/version-select.js';
import { securityIsInstalled } from '../../views/secured/secured-relations.js';
import { selectForReader } from '../../views/secured/secured-select.js';
import { readAsSource } from '../../views/secured-tables/secured-table-source.js';
import type { ReadScope } from '../with-table.js';
import { heldDefinitions } from './held-definitions.js';
import { visibleInMemory } from './visible-in-memory.js';

/** The stored versions of a table, or what a reader sees of them. */
export interface VersionSource {
  select(query: VersionQuery): Promise<KeyedVersion[]>;
  /** True if a query without keys reads only the reader's own rows. */
  readonly isNarrow: boolean;
}

const technical = `${knownColumns.replaceAll(',', '')} bdate_from bdate_to stated_run stated_line`;

/** With a reader, it gives the rows of `psv.t_dr`. That view does not have the line that delivered a row. */
export async function versionSource(
  scope: ReadScope,
  reader: CheckedReader | undefined,
): Promise<VersionSource> {
  if (!reader) return { select: (query) => scope.stores.history.select(query), isNarrow: false };
  const { select, isNarrow } = await seenBy(scope, reader);
  return {
    select: async (query) => (await select(query)).map((version) => ({ ...version, statedLine: undefined })),
    isNarrow,
  };
}

async function seenBy(scope: ReadScope, reader: CheckedReader): Promise<VersionSource> {
  const { tx, layout } = scope;
  const { table } = layout;
  if (tx.kind === 'memory')
    return { select: (query) => visibleInMemory(scope, query, reader), isNarrow: true };
  if (!(await securityIsInstalled(tx))) return { select: async () => [], isNarrow: true };

  const source = readAsSource(tx.db, table, await heldDefinitions(tx, table), raw('true'), technical);
  const { select, isNarrow } = await selectForReader(tx, source, reader);
  const columns = join(table.columns.map(({ name }) => identifier(name)));
  const matching = (query: VersionQuery): Fragment =>
    sql`select ${keyedVersionColumns}, ${columns} from (${select}) seen where ${versionCondition(table, query)}`;
  return {
    select: async (query) => (await copyLinesOut(tx, matching(query))).map(readKeyedVersion),
    isNarrow,
  };
}
