import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { join, raw } from '@red/core/internal';
import { withOwnObjects } from './own-objects.js';

interface SourceColumn {
  readonly name: string;
  readonly type: string;
  readonly required: boolean;
  /** True for types that Postgres may compress or store out of line, so that a page says little about their size. */
  readonly large: boolean;
}

export interface SourceTable {
  readonly label: string;
  readonly pages: number;
  readonly columns: readonly SourceColumn[];
}

interface Batch {
  /** In the text format of COPY. */
  readonly lines: string;
  readonly rows: number;
  /** How many of the table's pages have been read, including this batch. */
  readonly pages: number;
}

const pagesPerBatch = 512;
const bytesPerBatch = 4 * 1024 * 1024;

export async function sourceTables(tx: SqlTransaction, schemas: readonly string[]): Promise<SourceTable[]> {
  const rows = await tx.query<{ found: string }>(sql`
    ${withOwnObjects(schemas)}
    select json_build_object(
      'label', label, 'pages', pg_relation_size(r.oid) / current_setting('block_size')::integer,
      'columns', array(
        select json_build_object('name', attname, 'type', atttypid::regtype, 'required', attnotnull,
                                 'large', attstorage <> 'p' and atttypid <> 'numeric'::regtype)
        from pg_attribute
        where attrelid = r.oid and attnum > 0 and not attisdropped and attgenerated = '' order by attnum)) as found
    from relation r
    -- A standby cannot read unlogged tables, which hold only fingerprints.
    where relkind = 'r' and not (relpersistence = 'u' and pg_is_in_recovery())
    order by label collate "C"`);
  return rows.map(({ found }) => JSON.parse(found));
}

/** The value to copy. Object ids and transaction ids would mean something else on another server. */
function copiedValue({ name, type, required }: SourceColumn): Fragment {
  // Mirrored to the top of the OID range, the id stays unique and refers to no table, as after DROP TABLE.
  if (type === 'regclass')
    return sql`greatest(4294967295 - ${identifier(name)}::oid::bigint, ${identifier(name)}::oid::bigint)`;
  return (type === 'oid' || type === 'xid8') && !required ? raw('null') : identifier(name);
}

/** Reads a table in batches by `ctid`, which needs no key and does not change within a snapshot. */
export async function* readRows(tx: SqlTransaction, table: SourceTable): AsyncGenerator<Batch> {
  const between = (first: string, end: string): Fragment =>
    sql`from ${raw(table.label)} where ctid >= ${first}::tid and ctid < ${end}::tid`;
  const sizes = table.columns
    .filter(({ large }) => large)
    .map(({ name }) => sql`coalesce(octet_length(${identifier(name)}::text), 0)`);

  for (let page = 0; page < table.pages; page += pagesPerBatch) {
    const pages = Math.min(page + pagesPerBatch, table.pages);
    const end = `(${pages},0)`;
    const parts = await tx.query<{ first: string; rows: string }>(sql`
      select min(place) as first, count(*) as rows
      from (select ctid as place, sum(${join([raw('0::bigint'), ...sizes], ' + ')}) over (order by ctid) as bytes
            ${between(`(${page},0)`, end)}) sized
      group by div(bytes, ${bytesPerBatch}::integer) order by 1`);
    for (const [index, { first, rows }] of parts.entries()) {
      const lines = await tx.copyOut(
        sql`select ${join(table.columns.map(copiedValue))} ${between(first, parts[index + 1]?.first ?? end)}`,
      );
      yield { lines: lines.toString(), rows: Number(rows), pages };
    }
  }
}
