import type { RunInfo } from '@red/registry';
import { describeCounts } from './describe-values.js';

export function runCounts({ counts }: RunInfo): string {
  const tables = Object.entries(counts).filter(([, figures]) => describeCounts(figures) !== '');
  return tables
    .map(([table, figures]) => (tables.length > 1 ? `${table}: ` : '') + describeCounts(figures))
    .join('; ');
}

/** The file of a load, and else the kind of work. */
export function runWork({ kind, file, reverses }: RunInfo): string {
  if (reverses !== undefined) return `reversal of ${reverses}`;
  return file?.name ?? kind;
}

export function describeRun(run: RunInfo): string {
  const about = [
    runWork(run),
    run.table && `table ${run.table}`,
    run.businessDate,
    run.status,
    runCounts(run),
  ];
  return `Run ${run.id}: ${about.filter(Boolean).join(', ')}.`;
}
