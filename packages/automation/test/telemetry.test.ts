import { AsyncLocalStorage } from 'node:async_hooks';
import { context, ROOT_CONTEXT, SpanStatusCode, trace } from '@opentelemetry/api';
import {
  BasicTracerProvider,
  InMemorySpanExporter,
  SimpleSpanProcessor,
} from '@opentelemetry/sdk-trace-base';
import { defineWarehouse, runJobs } from '@red/automation';
import { erase } from '@red/gdpr';
import { historise, reverse } from '@red/historisation';
import { expect, onTestFinished, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { customer } from './support/shop.js';

function recordSpans() {
  const exporter = new InMemorySpanExporter();
  const active = new AsyncLocalStorage();
  trace.setGlobalTracerProvider(
    new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }),
  );
  context.setGlobalContextManager({
    active: () => active.getStore() ?? ROOT_CONTEXT,
    with: (given, work, self, ...args) => active.run(given, () => work.apply(self, args)),
    disable() {},
  });
  onTestFinished(() => {
    trace.disable();
    context.disable();
  });
  return () => exporter.getFinishedSpans();
}

onEveryAdapter('telemetry', (open) => {
  test('every run is a span, within that of its job, and none holds a value', async () => {
    const [db, spans] = [await open(), recordSpans()];
    const rows = [{ id: 'SECRET', region: 'SECRET' }];
    const sources = { crm: { table: customer, source: () => rows } };
    const jobs = { own: { after: ['crm'], run: () => Promise.reject(new Error('SECRET')) } };
    await runJobs(db, defineWarehouse({ tables: [customer], sources, jobs }));
    await reverse(db, (await historise(db, customer, rows)).id);
    const transform = () => {
      throw new Error('SECRET');
    };
    await expect(historise(db, customer, rows, { transform })).rejects.toMatchObject({
      code: 'SOURCE_FAILED',
    });
    await erase(db, customer, { id: 'SECRET' });

    expect(spans().map(({ name, attributes }) => `${name} ${attributes['error.type'] ?? ''}`.trim())).toEqual(
      [
        'red load',
        'red job crm',
        'red job own APPLICATION_ERROR',
        'red load',
        'red reversal',
        'red load SOURCE_FAILED',
        'red erasure',
      ],
    );
    const [load, job, failed] = spans();
    expect(load.parentSpanContext.spanId).toBe(job.spanContext().spanId);
    expect(load.attributes).toMatchObject({
      'red.table': 'customer',
      'red.run.status': 'done',
      'red.count.added': 1,
    });
    expect(failed.status.code).toBe(SpanStatusCode.ERROR);
    expect(
      JSON.stringify(spans().map(({ attributes, events, status }) => [attributes, events, status])),
    ).not.toContain('SECRET');
  });
});
