import type { PGlite } from '@electric-sql/pglite';
import type { Connection, Driver, TextRow } from '@red/core';

/** `afterClose` runs once the engine has shut down. */
export function pgliteDriver(engine: PGlite, afterClose: () => Promise<void>): Driver {
  // Values are text in both directions, so none of the engine's own conversions may run.
  const asText = (types: object): Record<string, (value: string) => string> =>
    Object.fromEntries(Object.keys(types).map((type) => [type, String]));
  Object.assign(engine.parsers, asText(engine.parsers));
  Object.assign(engine.serializers, asText(engine.serializers));

  const connection: Connection = {
    query: async (text, values) => (await engine.query<TextRow>(text, [...values])).rows,
    script: async (text) => {
      await engine.exec(text);
    },
    copyIn: async (target, format, chunks) => {
      await engine.exec(`copy ${target} from '/dev/blob' (format ${format})`, {
        blob: new Blob([...chunks]),
      });
    },
    copyOut: async (query, format) => {
      const [result] = await engine.exec(`copy (${query}) to '/dev/blob' (format ${format})`);
      return Buffer.from((await result?.blob?.arrayBuffer()) ?? new ArrayBuffer(0));
    },
    // A query blocks the thread, so there is never one under way to interrupt.
    cancel: () => {},
    release: () => {},
  };

  return {
    engine: 'embedded',
    singleConnection: true,
    acquire: async () => connection,
    close: () => engine.close().finally(afterClose),
  };
}
