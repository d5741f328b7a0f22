import { type messages, type PGlite, protocol } from '@electric-sql/pglite';
import {
  type Connection,
  type Driver,
  rowOf,
  type Statement,
  type TextRow,
  withPlaceholders,
} from '@red/core/internal';

/** `afterClose` runs once the engine has shut down. */
export function pgliteDriver(engine: PGlite, afterClose: () => void): Driver {
  /** The engine's own `query` makes six calls for each statement, which costs more than most statements do. */
  function send(requests: readonly Uint8Array[]): Promise<messages.BackendMessage[]> {
    const bytes = Buffer.concat([...requests, protocol.serialize.sync()]);
    return engine.runExclusive(() => engine.execProtocolStream(bytes, { syncToFs: false }));
  }

  const connection: Connection = {
    pipelines: false,
    query: async (statements) => resultsOf(statements, await send(statements.flatMap(requestsOf))),
    script: async (text) => {
      await send([protocol.serialize.query(text)]);
    },
    copy: {
      in: async (target, format, chunks) => {
        const blob = new Blob([...chunks]);
        await engine.exec(`copy ${target} from '/dev/blob' (format ${format})`, { blob });
      },
      out: async (query, format, take) => {
        const [result] = await engine.exec(`copy (${query}) to '/dev/blob' (format ${format})`);
        if (result?.blob) take(Buffer.from(await result.blob.arrayBuffer()));
      },
    },
    // A query blocks the thread, so this can never be called while one is running.
    cancel: () => {},
    release: () => {},
  };

  return {
    engine: 'embedded',
    acquire: async () => connection,
    close: () => engine.close().finally(afterClose),
  };
}

function requestsOf(statement: Statement): Uint8Array[] {
  const { parse, bind, describe, execute } = protocol.serialize;
  return [
    parse({ text: withPlaceholders(statement) }),
    bind({ values: [...statement.values] }),
    ...(statement.asLists ? [] : [describe({ type: 'P' })]),
    execute(),
  ];
}

function resultsOf(
  statements: readonly Statement[],
  answers: readonly messages.BackendMessage[],
): TextRow[][] {
  const results: TextRow[][] = [];
  let rows: TextRow[] = [];
  let columns: string[] = [];
  for (const answer of answers) {
    if (answer.name === 'dataRow') {
      const { fields } = answer as messages.DataRowMessage;
      rows.push(
        statements[results.length]?.asLists ? (fields as unknown as TextRow) : rowOf(columns, fields),
      );
    } else if (answer.name === 'rowDescription') {
      columns = (answer as messages.RowDescriptionMessage).fields.map(({ name }) => name);
    } else if (answer.name === 'commandComplete' || answer.name === 'emptyQuery') {
      results.push(rows);
      rows = [];
    }
  }
  return results;
}
