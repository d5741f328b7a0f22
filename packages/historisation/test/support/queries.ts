import { identifier, sql } from '@red/core';
import { raw } from '@red/core/internal';

/** Runs SQL that names the layers without the warehouse's prefix, and gives each row as one line of text. */
export async function query(db, text) {
  const prefixed = text.replace(/\b(adm|tsa|psa|psb)\./g, (_, layer) => `${db.schema(layer)}.`);
  const rows = await db.transaction((tx) => tx.query(raw(prefixed)));
  return rows.map((row) => Object.values(row).map(String).join(' '));
}

export async function columnsOf(db, layer, name) {
  const rows = await db.query(sql`
    select column_name from information_schema.columns
    where table_schema = ${db.schema(layer)} and table_name = ${name} order by ordinal_position`);
  return rows.map((row) => row.column_name);
}

/** The warehouse's tables in which any row holds this text. */
export async function tablesHolding(db, marker) {
  const layers = new Map(['adm', 'tsa', 'psa'].map((layer) => [db.schema(layer), layer]));
  const tables = await db.query(
    sql`select schemaname, tablename from pg_tables where schemaname = any(${[...layers.keys()]}::name[])`,
  );
  const found = [];
  for (const { schemaname, tablename } of tables) {
    const rows = await db.query(
      sql`select 1 from ${identifier(schemaname, tablename)} t where strpos(t::text, ${marker}) > 0 limit 1`,
    );
    if (rows.length > 0) found.push(`${layers.get(schemaname)}.${tablename}`);
  }
  return found.sort();
}
