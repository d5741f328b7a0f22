import { checkInput } from '@red/core/internal';
import { z } from 'zod';
import type { CursorOptions, WithCursor, WithoutCursor } from '../remote/cursor-options.js';
import { positionText } from '../remote/position.js';
import type { ReadContext } from '../remote/read-context.js';
import { remoteError } from '../remote/remote-error.js';
import {
  nameSchema,
  namesSchema,
  type RemoteOptions,
  remoteShape,
  timeoutSchema,
} from '../remote/remote-options.js';
import { type CursorSource, type RowSource, remoteSource } from '../remote/remote-source.js';
import { type Row, rowMaker } from '../values/row-maker.js';
import { influxClient, influxFailure, quoteName, type Series } from './influx-client.js';
import { pointColumns, timeColumns } from './point-columns.js';

/** The options of `influxdb`. */
export interface InfluxdbOptions extends RemoteOptions {
  readonly database: string;
  readonly measurement: string;
  /** Unset, the database's default. */
  readonly retentionPolicy?: string | undefined;
  /** Unset, all of them. Tags are always read, because they identify the points that have the same time. */
  readonly fields?: readonly string[] | undefined;
  /** A condition in InfluxQL. */
  readonly where?: string | undefined;
  /** The name of an extra column for the nanoseconds since 1970. `time` is then cut to microseconds. */
  readonly nanoseconds?: string | undefined;
  /** The time limit of each request. 60,000 unless set. */
  readonly timeoutMs?: number | undefined;
}

type TimeCursor = 'time' | (CursorOptions & { readonly column: 'time' });

const urlSchema = z.url({ protocol: /^https?$/ }).transform((text) => new URL(text));
const optionsSchema = z
  .strictObject({
    ...remoteShape,
    database: nameSchema,
    measurement: nameSchema,
    retentionPolicy: nameSchema.optional(),
    fields: namesSchema,
    where: z.string().trim().min(1).optional(),
    nanoseconds: nameSchema.optional(),
    timeoutMs: timeoutSchema,
  })
  .refine(({ cursor }) => !cursor || cursor.column === 'time', "the cursor of a measurement is 'time'");

const pagePoints = 10_000;

/**
 * The points of a measurement in order of time, for a table of events. A tag or field that a point lacks is null.
 *
 * @example influxdb('http://localhost:8086', { database: 'plant', measurement: 'temperature', cursor: 'time' })
 */
export function influxdb(url: string, options: WithCursor<InfluxdbOptions, TimeCursor>): CursorSource;
export function influxdb(url: string, options: WithoutCursor<InfluxdbOptions>): RowSource;
export function influxdb(givenUrl: string, given: InfluxdbOptions): RowSource | CursorSource {
  const url = checkInput(urlSchema, givenUrl, 'The URL of influxdb()');
  const options = checkInput(optionsSchema, given, 'The options of influxdb()');
  const { database, measurement, retentionPolicy, fields, where, timeoutMs } = options;
  const label = `The InfluxDB measurement ${measurement}`;
  const relation = [...(retentionPolicy ? [retentionPolicy] : []), measurement].map(quoteName).join('.');

  async function* batches({ from, signal, setHeader }: ReadContext): AsyncGenerator<Row[]> {
    const runQuery = influxClient(url, { label, database, timeoutMs, signal });
    const selected: string[] = [];
    // The time is always the first cell, so the cell of an expression is its position from 1.
    const addCell = (expression: string): number => selected.push(`${expression} as c${selected.length}`);
    const stored = await pointColumns(runQuery, label, relation, options, addCell);
    const columns = [...timeColumns(options.nanoseconds), ...stored];
    const header = columns.map(({ name }) => name);
    setHeader(header);
    const makeRow = rowMaker(header);
    const rowOf = (cells: readonly unknown[]): Row => makeRow((index) => columns[index]?.value(cells));
    const select = (times: string, limit: string = ''): Promise<Series> =>
      runQuery(
        `select ${selected.join(', ')} from ${relation} where ${times}${where ? ` and (${where}\n)` : ''} ${limit}`,
      );

    for (let times = from ? `time >= '${positionText(from)}'` : 'true'; ; ) {
      const { values, partial } = await select(times, `limit ${pagePoints}`);
      if (values.length < pagePoints && !partial) return yield values.map(rowOf);
      // Points with the same time come in no fixed order. So those of the page's last time get a query of their own.
      const last = values.at(-1)?.[0];
      yield values.filter(([time]) => time !== last).map(rowOf);
      const ties = await select(`time = '${last}'`);
      if (ties.partial) {
        const problem = 'the server cut the points of one time short';
        throw remoteError('SOURCE_FAILED', label, problem, 'Raise its max-row-limit');
      }
      yield ties.values.map(rowOf);
      times = `time > '${last}'`;
    }
  }

  const identity = [url.origin, url.pathname, database, relation, fields, where];
  return remoteSource(options, { label, identity, batches, failure: (error) => influxFailure(label, error) });
}
