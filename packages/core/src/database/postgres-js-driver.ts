import { finished } from 'node:stream/promises';
import type { ReservedSql, Sql } from 'postgres';
import type { TextRow } from './database.js';
import type { Connection, Driver } from './driver.js';

// A parameter of this type is read by the server as the statement requires, and no serializer touches it.
const unknownType = 705;
const keepText = (): null => null;

export function postgresJsDriver(pool: Sql, owned: boolean): Driver {
  return {
    engine: 'server',
    singleConnection: pool.options.max === 1,
    acquire: async (signal) => connectionOf(await pool.reserve().signal(signal)),
    close: async () => {
      if (!owned) return;
      // Idle sockets do not keep the process alive, so it would end before they have closed.
      const keepAlive = setInterval(() => {}, 1000);
      await pool.end().finally(() => clearInterval(keepAlive));
    },
  };
}

function connectionOf(reserved: ReservedSql): Connection {
  return {
    query: async (text, values) => {
      const parameters = values.map((value) => reserved.typed(value, unknownType));
      const rows = await reserved
        .unsafe<TextRow[]>(text, parameters, { simple: false })
        .parsers(keepText)
        .transform(false);
      return Array.from(rows);
    },
    script: async (text) => {
      await reserved.unsafe(text);
    },
    copyIn: async (target, format, chunks) => {
      const stream = await reserved.unsafe(`copy ${target} from stdin (format ${format})`).writable();
      for (const chunk of chunks) stream.write(chunk);
      await finished(stream.end());
    },
    copyOut: async (query, format) => {
      const stream = await reserved.unsafe(`copy (${query}) to stdout (format ${format})`).readable();
      const parts: Buffer[] = [];
      const rows: Buffer[] = [];
      // Each row is a Buffer of its own, and a million of those would keep the garbage collector busy.
      stream.on('data', (row: Buffer) => {
        if (rows.push(row) === 1000) parts.push(Buffer.concat(rows.splice(0)));
      });
      await finished(stream);
      return Buffer.concat([...parts, ...rows]);
    },
    // The request needs a new connection. Where it gets none, the statement just runs to its end.
    cancel: () => void Promise.resolve(reserved.cancel()).catch(() => {}),
    release: () => reserved.release(),
  };
}
