import type { Client, Connection as Protocol, Submittable } from 'pg';
import type { Statement, TextRow } from '../database/database.js';
import { withPlaceholders } from '../sql/fragment.js';
import { digestOf, maxPrepared, rowOf } from './driver.js';

// node-postgres waits for each answer before it sends the next query, unless the application has made the whole pool
// pipeline. So RED submits its own requests, as pg-cursor does. That also keeps the application's parsers out.

/** A statement that a connection has prepared. */
export interface Prepared {
  readonly name: string;
  /** Known once it has run with them. They are then not asked for again. */
  columns?: readonly string[];
  exists?: boolean;
}

/** What node-postgres calls on the active request. */
interface Handlers {
  submit(protocol: Protocol): void;
  handleRowDescription?(message: { fields: { name: string }[] }): void;
  handleDataRow?(message: { fields: (string | null)[] }): void;
  handleCommandComplete?(): void;
  handleEmptyQuery?(): void;
  handleCopyInResponse(protocol: Protocol & { sendCopyFail(reason: string): void }): void;
}

const ignore = (): void => {};

function request(client: Client, handlers: Handlers): Promise<void> {
  return new Promise((resolve, reject) => {
    const submittable = {
      handleRowDescription: ignore,
      handleDataRow: ignore,
      handleCommandComplete: ignore,
      handleEmptyQuery: ignore,
      handleCopyData: ignore,
      ...handlers,
      // Under `query_timeout`, node-postgres wraps this to stop its timer.
      callback: (error?: unknown) => (error ? reject(error) : resolve()),
      handleError: (error: unknown) => submittable.callback(error),
      handleReadyForQuery: () => submittable.callback(),
    };
    // A client that pipelines takes only its own class. These requests suit it, since each ends with one Sync.
    if (isPipelining(client))
      Object.setPrototypeOf(submittable, Reflect.get(client.constructor, 'Query').prototype);
    client.query(submittable as Submittable);
  });
}

export function isPipelining(client: Client): boolean {
  return Reflect.get(client, 'pipeline') === true;
}

export function sendScript(client: Client, text: string): Promise<void> {
  return request(client, {
    submit: (protocol) => protocol.query(text),
    handleCopyInResponse: (protocol) => protocol.sendCopyFail('Use copyIn'),
  });
}

/** Sends the statements in one round trip. Those that are `repeated` are prepared, if `prepared` is given. */
export async function sendBatch(
  client: Client,
  statements: readonly Statement[],
  prepared: Map<string, Prepared> | undefined,
): Promise<TextRow[][]> {
  const results: TextRow[][] = [];
  const plans: (Prepared | undefined)[] = [];
  let rows: unknown[] = [];
  let described: readonly string[] | undefined;

  function write(protocol: Protocol, statement: Statement): void {
    const text = withPlaceholders(statement);
    const plan = statement.repeated && prepared ? planOf(protocol, prepared, text) : undefined;
    const name = plan?.name ?? '';
    plans.push(plan);
    if (!plan?.exists) {
      // A batch that failed may have left it prepared.
      if (plan) protocol.close({ type: 'S', name }, true);
      protocol.parse({ name, text, types: [] }, true);
    }
    protocol.bind({ statement: name, values: statement.values as string[] }, true);
    if (!statement.asLists && !plan?.columns) protocol.describe({ type: 'P' }, true);
    protocol.execute({}, true);
  }

  function endStatement(): void {
    const plan = plans[results.length];
    if (plan) plan.exists = true;
    if (plan && !statements[results.length]?.asLists) plan.columns ??= described ?? [];
    results.push(rows as TextRow[]);
    [rows, described] = [[], undefined];
  }

  await request(client, {
    submit(protocol) {
      protocol.stream.cork?.();
      for (const statement of statements) write(protocol, statement);
      protocol.sync();
      protocol.stream.uncork?.();
    },
    handleRowDescription({ fields }) {
      described = fields.map(({ name }) => name);
    },
    handleDataRow({ fields }) {
      if (statements[results.length]?.asLists) rows.push(fields);
      else rows.push(rowOf(described ?? plans[results.length]?.columns ?? [], fields));
    },
    handleCommandComplete: endStatement,
    handleEmptyQuery: endStatement,
    handleCopyInResponse(protocol) {
      protocol.sendCopyFail('Use copyIn');
      protocol.sync();
    },
  });
  return results;
}

/** `prepared` is in the order of last use. */
function planOf(protocol: Protocol, prepared: Map<string, Prepared>, text: string): Prepared {
  const plan = prepared.get(text) ?? { name: `red_${digestOf(text)}` };
  prepared.delete(text);
  for (const [unusedText, { name }] of prepared) {
    if (prepared.size < maxPrepared) break;
    protocol.close({ type: 'S', name }, true);
    prepared.delete(unusedText);
  }
  prepared.set(text, plan);
  return plan;
}
