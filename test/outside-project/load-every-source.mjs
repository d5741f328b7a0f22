import { csv, json, parquet, postgres, xlsx } from '@red/connectors';
import { defineTable } from '@red/core';
import { historise, read } from '@red/historisation';

/** Loads the same shop from each kind of source, into a table of its own. These need most of RED's libraries. */
export async function loadEverySource(db, { geometry, url }) {
  const sources = {
    csv: csv('shop.csv'),
    json: json('shop.json'),
    parquet: parquet('shop.parquet'),
    xlsx: xlsx('shop.xlsx'),
    ...(url && { postgres: postgres(url, { query: "select 1 as id, 'POINT(3 4)' as place" }) }),
  };
  const found = [];
  for (const [name, source] of Object.entries(sources)) {
    const columns = { id: 'integer', place: geometry ? 'geometry' : 'text' };
    const table = defineTable({ name: `shop_${name}`, key: ['id'], columns });
    await historise(db, table, source);
    found.push(...(await read(db, table)));
  }
  return found;
}
