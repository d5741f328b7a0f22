import { type Database, defineTable, type TableDefinition } from '@red/core';
import { historise } from '@red/historisation';
import { type GrantRequest, grant } from '@red/security-views';
import type { Comparison } from '../suite.js';
import { aggregate, type Method, medians, type Query } from './queries.js';

interface Shape {
  readonly work: string;
  readonly settings: Partial<TableDefinition>;
  readonly grants: readonly GrantRequest['rows'][];
  /** The same rows, as a condition on PSB. */
  readonly byHand: string;
  readonly where?: string;
}

const inNorth = { grants: [{ region: ['North'] }], byHand: "region = 'North'" };
const shapes: Readonly<Record<string, Shape>> = {
  two_filters: {
    work: 'two grants on different columns',
    settings: { rowsBy: ['region', 'segment'] },
    grants: [{ region: ['North'] }, { segment: [3] }],
    byHand: "(region = 'North' or segment = 3)",
  },
  public_key: { work: 'a public key', settings: { keyIsPublic: true }, ...inNorth },
  by_reference: {
    work: 'a grant through a reference',
    settings: { rowsBy: ['shop.region'] },
    grants: [{ 'shop.region': ['North'] }],
    byHand: "shop in (select id from psb.shop where region = 'North')",
  },
  computed: {
    work: 'a column computed from a protected one',
    settings: { computed: { is_rich: { type: 'boolean', sql: 'balance > 5000', sensitive: false } } },
    where: 'is_rich',
    ...inNorth,
  },
};

const regions = ['North', 'South', 'East', 'West'];
const shopCount = 1000;

/** An aggregate on each kind of table whose secured view has other SQL than the usual. */
export async function compareShapes(
  db: Database,
  { role, secured, byHand }: { role: string; secured: Method; byHand: Method },
  size: number,
  rounds: number,
): Promise<Comparison[]> {
  const shop = defineTable({ name: 'shop', key: ['id'], columns: { id: 'integer', region: 'text' } });
  await historise(
    db,
    shop,
    Array.from({ length: shopCount }, (_, id) => ({ id, region: regions[id % 4] })),
  );
  const rows = Array.from({ length: size }, (_, index) => ({
    id: `C${index}`,
    region: regions[index % 4],
    segment: index % 7,
    shop: index % shopCount,
    balance: `${index % 9973}.50`,
  }));

  const comparisons: Comparison[] = [];
  for (const [name, shape] of Object.entries(shapes)) {
    const definition: TableDefinition = {
      name,
      key: ['id'],
      columns: {
        id: 'text',
        region: 'text',
        segment: 'integer',
        shop: { type: 'integer', references: 'shop' },
        balance: { type: 'numeric', sensitive: true },
      },
      rowsBy: ['region'],
      ...shape.settings,
    };
    await historise(db, defineTable(definition), rows);
    for (const listed of shape.grants)
      await grant(db, { role, table: name, rows: listed, reveal: ['balance'] });
    await byHand.client`vacuum analyze`;
    const query: Query = aggregate(`Aggregate over ${size} rows, ${shape.work}`, name, shape.where);
    const methods = [secured, { ...byHand, north: shape.byHand }];
    const [redSeconds = 0, alternativeSeconds = 0] = await medians(query, methods, 3 * rounds);
    comparisons.push({
      work: query.work,
      redSeconds,
      alternative: 'Filtered by hand on PSB',
      alternativeSeconds,
    });
  }
  return comparisons;
}
