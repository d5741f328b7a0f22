import { type Database, RedError, type Table, type Transaction } from '@red/core';
import { parseJson, tableProblems } from '@red/core/internal';
import { fieldsAsJson } from '../delivery/field-json.js';
import { rewriteHistories } from '../history/rewrite-histories.js';
import { removeRejects, replaceRejects } from '../history/stored-rejects.js';
import { mayBePath, replaceAtPath } from '../model/records/field-path.js';
import type { RejectRecord } from '../model/records/records.js';
import { placesInHeader } from '../model/table/column-names.js';
import { hasWord } from '../model/table/personal-columns.js';
import { RowLayout } from '../model/table/row-layout.js';
import { columnOf } from '../model/table/secured-table.js';
import { afterDrop, type StoredColumn, type StoredTable } from '../model/table/stored-table.js';
import { neverKnown } from '../model/timeline/business-time.js';
import { mergeNeighbours } from '../model/timeline/merge-neighbours.js';
import { keysIn } from '../model/timeline/touched-keys.js';
import { removeDerivedData } from '../privacy/derived/remove-derived-data.js';
import { forgetUnmatchedCodes } from '../privacy/text/unmatched-codes.js';
import { storageOf } from '../store/storage-of.js';
import { installTable } from './install-table.js';
import { withStoredTable } from './with-table-lock.js';

/** Destroys a column's values in all of history, and in staged and rejected records. */
export async function dropColumn(db: Database, table: Table | string, column: string): Promise<void> {
  function withoutColumn(previous: StoredTable): StoredTable {
    const isKept = ({ name }: { name: string }): boolean => name !== column;
    const columns = previous.columns.filter(isKept);
    const domains = previous.domains.map((domain) => ({
      ...domain,
      columns: domain.columns?.filter(isKept),
    }));
    const shapes = [...previous.shapes, afterDrop];
    const next = { ...previous, columns, domains, version: previous.version + 1, shapes };
    // Every later load would fail on such a query.
    const inQueries = (previous.checks ?? []).flatMap((check) =>
      check.kind === 'sql' && hasWord(check.sql, column) ? `the query of check "${check.name}" names it` : [],
    );
    const problems =
      columns.length < previous.columns.length
        ? [...tableProblems(next), ...inQueries]
        : ['there is none of that name'];
    if (problems.length > 0) {
      throw new RedError(
        'INCOMPATIBLE_CHANGE',
        `The column ${JSON.stringify(column)} of table "${previous.name}" cannot be dropped: ${problems.join('; ')}. Nothing was changed.`,
      );
    }
    return next;
  }

  async function drop(tx: Transaction, previous: StoredTable): Promise<void> {
    const next = withoutColumn(previous);
    await dropFromRecords(tx, previous, columnOf(previous, column));
    await installTable(tx, { previous, next });
    storageOf(tx).ledger.markRewritten(next.name);

    // Neighbouring versions that differed only in this column are equal now.
    const stores = storageOf(tx).table(next);
    const layout = new RowLayout(next);
    for (const domain of new Set((await stores.control.list({})).map((record) => record.domain))) {
      const keys = keysIn(await stores.control.touchedKeys({ domain, committedAfter: neverKnown }));
      await rewriteHistories(layout, stores, domain, keys, (histories) =>
        [...histories.values()].map(({ versions, storedStatements }) => ({
          versions: mergeNeighbours(versions, layout.mergeable),
          storedStatements,
        })),
      );
    }
    await removeDerivedData(tx, next);
  }
  await withStoredTable(db, table, drop, withoutColumn);
}

/**
 * Removes a column that is about to be dropped from rejected and staged records. A reject loses that field, or is
 * deleted if its fields cannot be told apart. Staged text cannot be split into fields, so all of it is deleted.
 */
async function dropFromRecords(tx: Transaction, table: StoredTable, column: StoredColumn): Promise<void> {
  const storage = storageOf(tx);
  const stores = storage.table(table);
  const { staging, rejects, control } = stores;
  const runs = new Map((await control.list({})).map((record) => [record.run, record]));
  const staged = [...runs.values()].filter((record) => record.staged).map(({ run }) => run);
  staging.remove({ runs: staged });
  control.update(staged, { staged: false });

  // A source may have had another name for the column under an earlier definition.
  const definitions = [table];
  for (let version = 1; version < table.version; version++)
    definitions.push((await storage.catalog.definition(table.name, version)) ?? table);
  const isColumn = (domain: string, field: string): boolean =>
    definitions.some((definition) => {
      const position = definition.columns.findIndex(({ id }) => id === column.id);
      return placesInHeader(definition, domain, [field])[position] === 0;
    });

  const paths = new Set(
    definitions.flatMap(({ columns, domains }) => {
      const own = columns.filter(({ id }) => id === column.id);
      const inDomains = domains
        .flatMap((domain) => domain.columns ?? [])
        .filter(({ name }) => name === own[0]?.name);
      return [...own, ...inDomains].flatMap(({ name, from }) => [name, ...from]).filter(mayBePath);
    }),
  );
  const isColumnByField = new Map<string, boolean>();
  const changed: RejectRecord[] = [];
  const removed: RejectRecord[] = [];
  const dropped: unknown[] = [];
  for (const reject of await rejects.find({})) {
    const reading = runs.get(reject.run)?.reading;
    const record = parseJson(reject.fields) as object;
    const before = dropped.length;
    for (const path of paths) replaceAtPath(record, path, (value) => void dropped.push(value));
    const hadNested = dropped.length > before;
    const fields = Object.entries(record);
    const kept = fields.filter(([name, value]) => {
      // A field whose name is repeated in the header is stored under its number, such as `#4`.
      const field = (/^#\d+$/.test(name) && reading?.header[Number(name.slice(1)) - 1]) || name;
      const cacheKey = `${reject.domain}\t${field}`;
      if (!isColumnByField.has(cacheKey)) isColumnByField.set(cacheKey, isColumn(reject.domain, field));
      if (isColumnByField.get(cacheKey)) dropped.push(value);
      return !isColumnByField.get(cacheKey);
    });
    const isWhole = kept.length === fields.length && !hadNested;
    if (reject.code === 'FIELD_COUNT' || fields.length === 0 || (isWhole && reading?.transformed))
      removed.push(reject);
    else if (!isWhole) {
      const json = fieldsAsJson(
        kept.map(([name]) => name),
        kept.map(([, value]) => value),
      );
      changed.push({ ...reject, record: json, fields: json });
    }
  }
  removeRejects(stores, removed);
  replaceRejects(stores, changed);
  await forgetUnmatchedCodes(tx, [column], dropped);
}
