import { type CatalogueTable, readCatalogue } from '@red/connectors/internal';
import { type Fragment, sql } from '@red/core';
import { layers } from '@red/core/internal';
import { publicationOf, type Setup } from '../model/mirror-record.js';
import type { SourceTable } from '../model/source-table.js';
import type { Server } from './inspect-server.js';
import type { SourceConnection } from './source-connection.js';

/** The table itself, or one of the partitions that hold its rows. */
interface Leaf {
  readonly oid: number;
  readonly file: string;
  readonly quoted: string;
  readonly isLogged: boolean;
  /** The columns that the WAL has of a deleted row. Null for all. */
  readonly identity: readonly string[] | null;
  readonly filled: readonly string[];
}

interface Facts
  extends Pick<
    SourceTable,
    'oid' | 'lastColumn' | 'isPartitioned' | 'columnsVersion' | 'labels' | 'parents'
  > {
  readonly quoted: string;
  readonly quotedSchema: string;
  readonly owner: string;
  readonly leaves: readonly Leaf[];
  /** The columns of the index that is its replica identity, or else of its primary key unless that is deferrable. */
  readonly key: readonly number[];
  readonly publishedAs: number | null;
  readonly isFiltered: boolean;
  readonly mayRead: boolean;
  readonly isOwner: boolean;
  readonly hasRowSecurity: boolean;
}

const firstUserOid = 16_384;

/** The schemas that hold an application's tables: neither Postgres's own, nor those of a warehouse. */
const applicationSchemas = sql`
  select oid, nspname from pg_namespace
  where nspname !~ '^pg_' and nspname <> 'information_schema' and nspname not in (
    select left(nspname, -3) || layer
    from pg_class join pg_namespace on pg_namespace.oid = relnamespace, unnest(${layers}::text[]) as layer
    where relname = 'red_migration' and nspname ~ 'adm$')`;

export async function readSchemaNames(source: SourceConnection): Promise<string[]> {
  return (await source.query(applicationSchemas)).map(({ nspname }) => nspname as string);
}

/**
 * The tables of the mirrored schemas, except those of extensions, or `only` the one with this oid. It reads only the catalogue's tables, which follow a
 * transaction's snapshot, and waits for no lock.
 */
export async function readSourceTables(
  source: SourceConnection,
  server: Server,
  setup: Pick<Setup, 'choices' | 'slot'>,
  only?: number,
): Promise<SourceTable[]> {
  const { schemas } = setup.choices;
  const condition = sql`
    c.relkind in ('r', 'p') and not c.relispartition and n.oid in (select oid from (${applicationSchemas}) as own)
    and ${schemas ? sql`n.nspname = any(${schemas}::text[])` : sql`true`}
    and ${only === undefined ? sql`true` : sql`c.oid = ${only}::oid`}
    and not exists (select from pg_depend where classid = 'pg_class'::regclass and objid = c.oid and deptype = 'e')`;
  const rows = await source.query(factsQuery(condition, server, publicationOf(setup) ?? ''));
  const facts = new Map(
    rows.map(({ facts }) => JSON.parse(facts as string) as Facts).map((each) => [each.oid, each]),
  );
  return (await readCatalogue(source, condition)).flatMap((table) => {
    const found = facts.get(table.oid);
    return found ? sourceTable(table, found, server, setup.choices.publication) : [];
  });
}

function identityIndex(relation: Fragment): Fragment {
  return sql`
    select number, place from pg_index, unnest(indkey::int2[]) with ordinality as part (number, place)
    where indrelid = ${relation}.oid and indimmediate and indisvalid and place <= indnkeyatts
      and case when ${relation}.relreplident = 'i' then indisreplident else indisprimary end`;
}

function factsQuery(condition: Fragment, { version }: Server, publication: string): Fragment {
  const bySchema =
    version >= 150_000
      ? sql`(select oid from pg_publication_namespace where pnpubid = p.oid and pnnspid = n.oid)`
      : sql`null`;
  return sql`
    select json_build_object(
      'oid', c.oid::bigint, 'lastColumn', c.relnatts, 'isPartitioned', c.relkind = 'p',
      'quoted', format('%I.%I', n.nspname, c.relname), 'quotedSchema', quote_ident(n.nspname),
      'owner', c.relowner::regrole::text,
      'columnsVersion', (select md5(coalesce(string_agg(xmin::text, ',' order by attnum), ''))
                         from pg_attribute where attrelid = c.oid and attnum > 0),
      'labels', (select coalesce(json_object_agg(e.oid, enumlabel), '{}')
                 from pg_attribute join pg_type t on t.oid = atttypid join pg_enum e on enumtypid in (t.oid, typelem, typbasetype)
                 where attrelid = c.oid and attnum > 0 and atttypid >= ${firstUserOid}),
      'parents', array(select inhparent::bigint from pg_inherits where inhrelid = c.oid order by 1),
      'key', array(select number from (${identityIndex(sql`c`)}) as part order by place),
      'leaves', array(
        with recursive tree (oid, attached) as (
          select c.oid, '' union all
          select inhrelid, attached || ' ' || i.xmin from tree join pg_inherits i on inhparent = tree.oid and c.relkind = 'p')
        select json_build_object(
          'oid', leaf.oid::bigint, 'file', leaf.relfilenode || attached,
          'quoted', format('%s.%I', leaf.relnamespace::regnamespace, leaf.relname),
          'isLogged', leaf.relkind = 'r' and leaf.relpersistence = 'p',
          'identity', case leaf.relreplident when 'f' then null when 'n' then '{}' else array(
            select attname from (${identityIndex(sql`leaf`)}) as part
            join pg_attribute on attrelid = leaf.oid and attnum = number) end,
          'filled', array(select attname from pg_attribute where attrelid = leaf.oid and atthasmissing))
        from tree join pg_class leaf using (oid) where leaf.relkind <> 'p'),
      'publishedAs', coalesce(r.oid, ${bySchema}, case when p.puballtables then p.oid end)::bigint,
      'isFiltered', coalesce(to_json(r) ->> 'prqual', to_json(r) ->> 'prattrs') is not null,
      'mayRead', has_table_privilege(c.oid, 'select') and has_schema_privilege(n.oid, 'usage'),
      'isOwner', pg_has_role(c.relowner, 'usage'),
      'hasRowSecurity', c.relrowsecurity and row_security_active(c.oid)) as facts
    from pg_class c join pg_namespace n on n.oid = c.relnamespace
    left join pg_publication p on p.pubname = ${publication}
    left join pg_publication_rel r on r.prpubid = p.oid and r.prrelid = c.oid
    where ${condition}`;
}

function sourceTable(
  table: CatalogueTable,
  facts: Facts,
  server: Server,
  publication: string | undefined,
): SourceTable {
  const { lastColumn, isPartitioned, columnsVersion, labels, parents, key, leaves, publishedAs } = facts;
  const filled = new Set(leaves.flatMap((leaf) => leaf.filled));
  return {
    ...table,
    columns: table.columns.map((column) => ({ ...column, filledOldRows: filled.has(column.name) })),
    ...{ lastColumn, isPartitioned, columnsVersion, labels, parents, key },
    files: Object.fromEntries(leaves.map(({ oid, file }) => [oid, file])),
    publishedAs: publishedAs ?? undefined,
    unfit: whyUnfit(table, facts, server),
    forbidden: whyForbidden(facts, server, publication),
  };
}

/** Postgres refuses the application's updates and deletes in a published table that has no replica identity. */
function whyUnfit(
  { columns, primaryKey }: CatalogueTable,
  { key, leaves, quoted }: Facts,
  { version }: Server,
): string | undefined {
  const keyColumns = columns.filter(({ number }) => key.includes(number));
  if (key.length === 0)
    return primaryKey.length > 0
      ? `Its primary key is deferrable, or the index of its replica identity is gone. Give it a plain unique index, and run ALTER TABLE ${quoted} REPLICA IDENTITY USING INDEX`
      : 'It has no primary key. Give it one';
  if (keyColumns.some(({ isGenerated }) => isGenerated))
    return 'Its key has a generated column, which Postgres does not publish';
  const unlogged = leaves.find(({ isLogged }) => !isLogged);
  if (unlogged) return `${unlogged.quoted} is unlogged or foreign, so its changes are not in the WAL`;
  // From Postgres 18 on, the application could not update such a table once it is published.
  const whole =
    version >= 180_000 &&
    columns.some(({ isGenerated }) => isGenerated) &&
    leaves.find(({ identity }) => !identity);
  if (whole)
    return `It has a generated column and REPLICA IDENTITY FULL. Run ALTER TABLE ${whole.quoted} REPLICA IDENTITY DEFAULT`;
  const blind = leaves.find(
    ({ identity }) => identity && !keyColumns.every(({ name }) => identity.includes(name)),
  );
  return (
    blind &&
    `The WAL does not have the keys of changed rows. Run ALTER TABLE ${blind.quoted} REPLICA IDENTITY DEFAULT`
  );
}

function whyForbidden(facts: Facts, { role }: Server, publication: string | undefined): string | undefined {
  const { quoted, quotedSchema, owner, publishedAs } = facts;
  const fixes = [
    !facts.mayRead &&
      `The login may not read it. Run GRANT USAGE ON SCHEMA ${quotedSchema} TO ${role}; GRANT SELECT ON ${quoted} TO ${role}`,
    facts.hasRowSecurity && `Row-level security hides rows from the login. Run ALTER ROLE ${role} BYPASSRLS`,
    facts.isFiltered && 'The publication has only some of its rows or columns. Publish it whole',
    publishedAs === null &&
      publication !== undefined &&
      `It is not in the publication "${publication}". Add it there, or exclude it`,
    publishedAs === null &&
      publication === undefined &&
      !facts.isOwner &&
      `Only its owner may publish it. Run GRANT ${owner} TO ${role}, or have the owner make a publication, and name that in the option publication`,
  ].filter((fix) => fix !== false);
  return fixes.length > 0 ? fixes.join('. ') : undefined;
}
