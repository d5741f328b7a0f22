import { connect, defineTable, inMemory, sql } from '@red/core';
import { historise, read, rejects, verify } from '@red/historisation';
import postgres from 'postgres';
import { describe, expect, onTestFinished, test } from 'vitest';
import { onSqlAdapters, ownDatabase, serverUrl } from './support/adapters.js';

const place = defineTable({ name: 'place', key: ['id'], columns: { id: 'integer', shape: 'geometry' } });
const rows = (shapes) => shapes.map((shape, id) => ({ id, shape }));
const crs = { type: 'name', properties: { name: 'EPSG:3857' } };
const square = [
  [0, 0],
  [0, 1],
  [1, 1],
  [0, 0],
];

const sound = [
  ['point (14.4378 5.0075e1)', { type: 'Point', coordinates: [14.4378, 50.075] }],
  ['POINT(1 2 3)', { type: 'Point', coordinates: [1, 2, 3] }],
  ['POINT EMPTY', { type: 'Point', coordinates: [] }],
  ['POLYGON EMPTY', { type: 'Polygon', coordinates: [] }],
  ['SRID=3857;POINT(1600000 6400000.5)', { type: 'Point', coordinates: [1600000, 6400000.5], crs }],
  [
    'LINESTRING Z (1 2 3, 4 5 6)',
    {
      type: 'LineString',
      coordinates: [
        [1, 2, 3],
        [4, 5, 6],
      ],
    },
  ],
  [
    'MULTIPOINT((1 2),(3 -4))',
    {
      type: 'MultiPoint',
      coordinates: [
        [1, 2],
        [3, -4],
      ],
    },
  ],
  [
    'MULTILINESTRING Z ((1 2 3,4 5 6))',
    {
      type: 'MultiLineString',
      coordinates: [
        [
          [1, 2, 3],
          [4, 5, 6],
        ],
      ],
    },
  ],
  ['MULTIPOLYGON(((0 0,0 1,1 1,0 0)))', { type: 'MultiPolygon', coordinates: [[square]] }],
  [
    'GEOMETRYCOLLECTION(POINT(1 2),POLYGON((0 0,0 1,1 1,0 0)))',
    {
      type: 'GeometryCollection',
      geometries: [
        { type: 'Point', coordinates: [1, 2] },
        { type: 'Polygon', coordinates: [square] },
      ],
    },
  ],
];
const unsound = [
  'POINT(1abc 2)',
  'POINT(1 2) POINT(3 4)',
  'POINT M (1 2 3)',
  'POINT(1600000 6400000)',
  'LINESTRING(1 2)',
  'POLYGON((0 0,0 1,1 1,1 0))',
  'Prague',
  {
    type: 'LineString',
    coordinates: [
      [1, 2],
      [1, 2, 3],
    ],
  },
  { type: 'Point', coordinates: ['1', '2'] },
  { type: 'Feature', geometry: { type: 'Point', coordinates: [1, 2] } },
];

/** A database of its own, since the other tests must not see the extension. */
async function openWithPostgis() {
  const db = await connect(await ownDatabase());
  onTestFinished(() => db.close());
  await db.transaction((tx) => tx.script(sql`create schema "g is"; create extension postgis schema "g is"`));
  return db;
}

async function hasPostgis() {
  if (!serverUrl) return false;
  const admin = postgres(serverUrl, { max: 1 });
  const found = await admin`select from pg_available_extensions where name = 'postgis'`.finally(() =>
    admin.end(),
  );
  return found.length > 0 || Boolean(process.env.RED_TEST_REQUIRE_SERVERS);
}

const withPostgis = await hasPostgis();

for (const [adapter, open] of Object.entries({ memory: async () => inMemory(), PostGIS: openWithPostgis })) {
  describe.skipIf(adapter === 'PostGIS' && !withPostgis)(`geometry (${adapter})`, () => {
    test('is one value as WKT, as a GeoJSON object and as GeoJSON text; unsound ones are rejected', async () => {
      const db = await open();
      const objects = sound.map(([, shape]) => shape);
      await historise(db, place, rows([...sound.map(([wkt]) => wkt), ...unsound]));
      expect(await read(db, place)).toEqual(rows(objects));
      expect(await rejects(db, place)).toHaveLength(unsound.length);

      for (const shapes of [objects, objects.map((shape) => JSON.stringify(shape))]) {
        expect((await historise(db, place, rows(shapes))).counts).toMatchObject({ unchanged: sound.length });
      }
      expect(await read(db, place, { where: { shape: 'POINT Z (1 2 3)' } })).toMatchObject([{ id: 1 }]);
      expect((await verify(db)).problems).toEqual([]);
    });

    test('comes back the same from a load that is large enough for binary COPY', async () => {
      const db = await open();
      const many = Array.from({ length: 200 }, (_, index) => sound[index % sound.length]);
      await historise(db, place, rows([...many.map(([wkt]) => wkt), null]));
      expect(await read(db, place)).toEqual(rows([...many.map(([, shape]) => shape), null]));
    });
  });
}

test.skipIf(!withPostgis)(
  'PostGIS works on the stored values, and its own text loads as the same',
  async () => {
    const db = await openWithPostgis();
    await historise(db, place, rows(sound.map(([wkt]) => wkt)));
    const stored = await db.query(
      sql`select id, shape, "g is".st_asewkt(shape) as text from psb.place order by id`,
    );
    expect(stored[0].text).toBe('SRID=4326;POINT(14.4378 50.075)');
    for (const valueFormat of ['shape', 'text']) {
      const { counts } = await historise(db, place, rows(stored.map((row) => row[valueFormat])));
      expect(counts).toMatchObject({ unchanged: sound.length });
    }
    await historise(db, place, rows(['POINT(0 0)']), { mode: 'delta' });
    expect(await db.query(sql`select id from psa.place_dv where dv_change = 'changed'`)).toEqual([
      { id: '0' },
    ]);
  },
);

onSqlAdapters('geometry without PostGIS', (open) => {
  test('is refused with a clear error', async () => {
    await expect(historise(await open(), place, rows(['POINT(1 2)']))).rejects.toMatchObject({
      code: 'EXTENSION_MISSING',
    });
  });
});
