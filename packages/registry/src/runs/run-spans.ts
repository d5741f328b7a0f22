import { type Span, SpanStatusCode, trace } from '@opentelemetry/api';
import type { Database } from '@red/core';
import type { RunCounts, RunHandle } from './model/run.js';
import type { NewRun } from './store/run-store.js';

interface SpanEnd {
  readonly status: string;
  readonly counts?: RunCounts;
  readonly errorCode?: string;
}

function openSpans(db: Database): Map<number, Span> {
  return db.slot('registry/spans', () => new Map(), { shared: true });
}

/** Starts an OpenTelemetry span. It gets no file name, label or message, because an erasure cannot change a trace. */
export function startSpan(
  db: Database,
  { id, group }: RunHandle,
  run: Pick<NewRun, 'kind' | 'reverses' | 'table' | 'businessDate'>,
): void {
  const span = trace.getTracer('@red/registry').startSpan(`red ${run.kind}`);
  if (!span.isRecording()) return;
  span.setAttributes({
    'red.run.id': id,
    'red.run.group': group,
    'red.run.kind': run.kind,
    'red.run.reverses': run.reverses,
    'red.table': run.table,
    'red.business_date': run.businessDate,
  });
  openSpans(db).set(id, span);
}

export function endSpan(db: Database, id: number, { status, counts = {}, errorCode }: SpanEnd): void {
  const span = openSpans(db).get(id);
  if (!span) return;
  openSpans(db).delete(id);
  const totals: Record<string, number> = {};
  for (const [name, count] of Object.values(counts).flatMap(Object.entries<number>))
    totals[`red.count.${name}`] = (totals[`red.count.${name}`] ?? 0) + count;
  span.setAttributes({ ...totals, 'red.run.status': status, 'error.type': errorCode });
  if (errorCode) span.setStatus({ code: SpanStatusCode.ERROR, message: errorCode });
  span.end();
}
