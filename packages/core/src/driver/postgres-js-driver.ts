import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import type { PendingQuery, ReservedSql, Sql } from 'postgres';
import type { Statement, TextRow } from '../database/database.js';
import { PoolUsage } from '../pool/pool-usage.js';
import { raw } from '../sql/fragment.js';
import type { Connection, Driver } from './driver.js';
import { textQuery } from './postgres-js.js';

// The garbage collector does not move strings of this size.
const partBytes = 256 * 1024;

/** A pooler may not keep prepared statements: PgBouncer does so only from 1.21, and only if it is told to. */
interface Route {
  isDirect?: boolean;
}

const usages = new WeakMap<Sql, PoolUsage>();

function usageOf(pool: Sql): PoolUsage {
  const size = pool.options.max;
  const usage = usages.get(pool) ?? new PoolUsage(size, () => pool.stats.leased >= size);
  usages.set(pool, usage);
  return usage;
}

export function postgresJsDriver(pool: Sql, owned: boolean): Driver {
  const route: Route = {};
  return {
    engine: 'server',
    usage: usageOf(pool),
    acquire: async (signal) => connectionOf(await pool.reserve().signal(signal), route),
    close: async () => {
      if (!owned) return;
      // Idle sockets do not keep the process alive, so it would end before they have closed.
      const keepAlive = setInterval(() => {}, 1000);
      await pool.end().finally(() => clearInterval(keepAlive));
    },
  };
}

function connectionOf(reserved: ReservedSql, route: Route): Connection {
  let free: Promise<void> = Promise.resolve();
  const copies = new Set<PendingQuery<TextRow[]>>();

  /** Nothing can be sent during a COPY, so each operation says when the next one may go. */
  function inOrder<T>(operation: (sent: () => void) => Promise<T>): Promise<T> {
    const turn = free;
    let sent = (): void => {};
    free = new Promise((resolve) => {
      sent = resolve;
    });
    return turn.then(() => operation(sent)).finally(sent);
  }

  function send<T>(query: () => Promise<T>): Promise<T> {
    return inOrder(async (sent) => {
      // A query starts when it is listened to.
      const result = query().then((rows) => rows);
      sent();
      return result;
    });
  }

  function copy(
    text: string,
    transfer: (query: PendingQuery<TextRow[]>, sent: () => void) => Promise<void>,
  ): Promise<void> {
    return inOrder((sent) => {
      const query = reserved.unsafe<TextRow[]>(text);
      copies.add(query);
      return transfer(query, sent).finally(() => copies.delete(query));
    });
  }

  const queryOf = (statement: Statement): PendingQuery<TextRow[]> =>
    textQuery(reserved, statement, Boolean(statement.repeated && route.isDirect));

  /** A pooler greets its clients with a process id of its own. */
  async function learnRoute(): Promise<void> {
    const rows = await send(() => queryOf(raw('select pg_backend_pid() as pid')));
    route.isDirect = rows[0]?.pid === String(rows.state.pid);
  }

  return {
    pipelines: true,
    query: async (statements) => {
      const results = send(() => reserved.batch(statements.map(queryOf)));
      if (route.isDirect === undefined && statements.some(({ repeated }) => repeated))
        await Promise.allSettled([results, learnRoute()]);
      return (await results).map((rows) => Array.from(rows));
    },
    script: async (text) => {
      await send(() => reserved.unsafe(text));
    },
    copyIn: (target, format, chunks) =>
      copy(`copy ${target} from stdin (format ${format})`, async (query, sent) => {
        const stream = await query.writable();
        const done = finished(stream);
        for (const chunk of chunks.slice(0, -1)) stream.write(chunk);
        await Promise.race([done, new Promise((written) => stream.write(chunks.at(-1), written))]);
        // With nothing left in the stream, this sends the end of the COPY at once.
        stream.end();
        sent();
        await done;
      }),
    copyOut: (select, format, take) =>
      copy(`copy (${select}) to stdout (format ${format})`, async (query, sent) => {
        const stream = await query.readable();
        sent();
        await readParts(stream, take);
      }),
    cancel: () => {
      // To postgres.js a COPY is no longer active once it has given its stream, and it would not cancel it.
      for (const query of copies) Object.assign(query, { active: true });
      // The request needs a new connection. Where it gets none, the statement just runs to its end.
      for (const each of [reserved, ...copies]) Promise.resolve(each.cancel()).catch(() => {});
    },
    release: () => reserved.release(),
  };
}

/** Each row arrives as a Buffer of its own, and is worth decoding only together with others. */
async function readParts(stream: Readable, take: (part: Buffer) => void): Promise<void> {
  let rows: Buffer[] = [];
  let bytes = 0;
  stream.on('data', (row: Buffer) => {
    rows.push(row);
    bytes += row.length;
    if (bytes < partBytes) return;
    try {
      take(Buffer.concat(rows, bytes));
    } catch (error) {
      stream.destroy(error as Error);
    }
    [rows, bytes] = [[], 0];
  });
  await finished(stream);
  if (bytes > 0) take(Buffer.concat(rows, bytes));
}
