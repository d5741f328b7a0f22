import { RedError } from '@red/core';
import { checkInput, limits, takeTlsParameters, unlessCancelled } from '@red/core/internal';
import { type Collection, type Db, type Document, MongoClient } from 'mongodb';
import { z } from 'zod';
import type { WithCursor, WithoutCursor } from '../remote/cursor-options.js';
import { fieldsShape, MissingFields, valueAtPath } from '../remote/field-paths.js';
import type { ReadContext } from '../remote/read-context.js';
import { readFailure, remoteError } from '../remote/remote-error.js';
import { addressOf, nameSchema, type RemoteOptions, remoteShape } from '../remote/remote-options.js';
import { type CursorSource, type RowSource, remoteSource } from '../remote/remote-source.js';
import { jsonText } from '../values/json-text.js';
import { type Row, rowMaker } from '../values/row-maker.js';
import { exactBson, fieldValue } from './bson-value.js';
import { cursorValue, notOlderThan } from './cursor-filter.js';

/** A URL that names the database, or a `Db` of the application's own client. */
export type MongodbTarget = string | Db;

/** The options of `mongodb`. */
export interface MongodbOptions extends RemoteOptions {
  /** A collection or a view. */
  readonly collection: string;
  readonly filter?: Document | undefined;
  /** Names or dotted paths. Unset, every top-level field, and the server scans the collection once more to find them. */
  readonly fields?: readonly string[] | undefined;
  /** Those of `fields` that may be missing from all records. Any other such field fails the read. */
  readonly optionalFields?: readonly string[] | undefined;
}

const optionsSchema = z.strictObject({
  ...remoteShape,
  collection: nameSchema,
  filter: z.record(z.string(), z.unknown()).default({}),
  ...fieldsShape,
});

// The client holds a whole batch in memory, and a default batch can have over 100,000 documents.
const batchSize = 2_000;
const needsIndex = /"\$(?:text|near|nearSphere|geoNear|search|vectorSearch)":/;

/**
 * The documents of a collection. A field that a document lacks is null.
 *
 * @example mongodb('mongodb://localhost/shop', { collection: 'orders', fields: ['_id', 'total', 'address.city'] })
 */
export function mongodb(target: MongodbTarget, options: WithCursor<MongodbOptions>): CursorSource;
export function mongodb(target: MongodbTarget, options: WithoutCursor<MongodbOptions>): RowSource;
export function mongodb(target: MongodbTarget, given: MongodbOptions): RowSource | CursorSource {
  const options = checkInput(optionsSchema, given, 'The options of mongodb()');
  const { collection: name, filter, fields, cursor } = options;
  const label = `The MongoDB collection ${name}`;

  async function* documents(db: Db, { from, signal, setHeader }: ReadContext): AsyncGenerator<Row[]> {
    // MongoDB reads a misspelt name as an empty collection.
    const found = db.listCollections(
      { name },
      { nameOnly: true, authorizedCollections: true, raw: false, signal },
    );
    const [info] = await found.toArray();
    if (!info)
      throw remoteError('SOURCE_FAILED', label, `it is not in ${db.databaseName}`, 'Check both names');

    const collection = db.collection(name);
    const header = fields ?? (await fieldNames(collection, filter, signal));
    setHeader(header);
    const makeRow = rowMaker(header);
    const conditions = [filter, ...(cursor && from ? notOlderThan(cursor.column, from) : [])];
    // Whole top-level fields are asked for, because MongoDB refuses a projection with both `a` and `a.b`.
    const projection = fields && Object.fromEntries(fields.map((path) => [path.split('.')[0], 1]));
    // An index scan can miss a document that is updated meanwhile, and a full load would end its key. So avoid indexes.
    const stages = !from && info.type === 'view' ? await viewStages(db, name, signal) : [];
    const scansAll = !from && info.type !== 'timeseries' && !needsIndex.test(jsonText([filter, stages]));
    const matches = collection.find(
      { $and: conditions },
      { ...exactBson, projection, batchSize, signal, ...(scansAll && { hint: { $natural: 1 } }) },
    );
    const missing = new MissingFields(options);
    for await (const document of matches) {
      missing.note(document);
      yield [makeRow((index) => fieldValue(valueAtPath(document, header[index] as string)))];
    }
    if (!from) missing.check(label);
  }

  async function* batches(context: ReadContext): AsyncGenerator<Row[]> {
    if (typeof target !== 'string') return yield* documents(target, context);
    const client = new MongoClient(target, impliedTls(target));
    try {
      await unlessCancelled(client.connect(), context.signal);
      yield* documents(client.db(), context);
    } finally {
      await client.close();
    }
  }

  function failure(error: unknown): RedError {
    const { codeName, name } = error as { codeName?: string; name?: string };
    return readFailure(label, codeName ?? name);
  }

  const identity = [serverOf(target), name, filter, fields];
  return remoteSource(options, { label, identity, batches, failure, cursorValue });
}

/** Given `tlsCAFile` without `tls=true`, the client would connect in plain text. So any TLS parameter turns TLS on. */
function impliedTls(url: string): { tls?: true } {
  const names = takeTlsParameters(url).parameters.map(([name]) => name);
  return names.length > 0 && !names.some((name) => /^(?:tls|ssl)$/i.test(name)) ? { tls: true } : {};
}

/** A view's pipeline. Empty if the login may see only the names of collections. */
async function viewStages(db: Db, name: string, signal: AbortSignal | undefined): Promise<unknown> {
  try {
    const [view] = await db.listCollections({ name }, { nameOnly: false, raw: false, signal }).toArray();
    return view?.options?.pipeline ?? [];
  } catch (error) {
    if ((error as { codeName?: string }).codeName === 'Unauthorized') return [];
    throw error;
  }
}

async function fieldNames(
  collection: Collection,
  filter: Document,
  signal: AbortSignal | undefined,
): Promise<string[]> {
  const pipeline = [
    { $match: filter },
    { $project: { field: { $objectToArray: '$$ROOT' } } },
    { $unwind: '$field' },
    { $group: { _id: '$field.k' } },
    { $sort: { _id: 1 } },
    { $limit: limits.columns + 1 },
  ];
  const names = await collection.aggregate(pipeline, { ...exactBson, signal }).toArray();
  return names.map(({ _id }) => _id);
}

function serverOf(target: MongodbTarget): unknown {
  if (typeof target === 'string' && /^mongodb(?:\+srv)?:\/\/[^/]+\/[^?]/.test(target))
    return addressOf(target);
  if (typeof target === 'object' && typeof target?.databaseName === 'string') {
    const { srvHost, hosts } = target.client.options;
    return [srvHost ?? hosts.map(String), target.databaseName];
  }
  throw new RedError('INVALID_OPTIONS', 'mongodb() takes a mongodb:// URL that names a database, or a Db.');
}
