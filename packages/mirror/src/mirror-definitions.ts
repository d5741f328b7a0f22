import { withReferences } from '@red/connectors/internal';
import type { Column, ColumnDefinition, Database, Table, TableDefinition } from '@red/core';
import { checkInput, signalOption } from '@red/core/internal';
import { z } from 'zod';
import { chooseTables } from './follow/choose-tables.js';
import { proposeMirror } from './follow/find-mirror.js';
import { checkCall, settingsShape, wishesOf } from './mirror-options.js';
import { type LeftOutTable, tablesOf } from './model/judge-health.js';
import type { MirrorSettings } from './model/mirror-settings.js';
import { planTables } from './model/plan-tables.js';
import { withSource } from './source/with-source.js';

/** The result of `mirrorDefinitions`. */
export interface MirrorDefinitions {
  /** Plain data for `defineTable`. Parents come before their children. */
  readonly tables: readonly TableDefinition[];
  readonly leftOut: readonly LeftOutTable[];
}

/** The definitions that `mirror` would use with these options. It changes nothing, and only reads the source's catalogue. */
export async function mirrorDefinitions(
  db: Database,
  url: string,
  options: MirrorSettings & { readonly signal?: AbortSignal | undefined } = {},
): Promise<MirrorDefinitions> {
  checkCall(db, url);
  const schema = z.strictObject({ ...settingsShape, signal: signalOption });
  const { signal, ...settings } = checkInput(schema, options, 'The options of the mirror');
  const wanted = { db, ...wishesOf(settings) };
  return withSource(url, signal, async (source, server) => {
    const { sources, ...record } = await proposeMirror(wanted, source, server);
    // The privileges can be granted later.
    const allowed = sources.map((table) => ({ ...table, forbidden: undefined }));
    const { tables, ...definitions } = await chooseTables(wanted, record, allowed);
    const planned = planTables(tables, record.setup.tables, definitions);
    return {
      tables: planned.map(({ table }) => plainDefinition(table)),
      leftOut: tablesOf({ ...record.setup, tables }).leftOut,
    };
  });
}

function plainDefinition(table: Table): TableDefinition {
  const { name, key, businessTime, timeZone, revision, rowsBy, columns, references } = table;
  const definition = {
    name,
    key,
    businessTime,
    ...(timeZone !== 'UTC' && { timeZone }),
    ...(revision > 1 && { revision }),
    ...(rowsBy.length > 0 && { rowsBy }),
    columns: Object.fromEntries(columns.map((column) => [column.name, plainColumn(column)])),
  };
  return withReferences(definition, references);
}

function plainColumn(column: Column): ColumnDefinition | Column['type'] {
  const { type, renamedFrom } = column;
  const marks = (['personal', 'sensitive', 'hidden', 'retired'] as const).filter((mark) => column[mark]);
  if (marks.length === 0 && !renamedFrom) return type;
  return {
    type,
    ...Object.fromEntries(marks.map((mark) => [mark, true])),
    ...(renamedFrom && { renamedFrom }),
  };
}
