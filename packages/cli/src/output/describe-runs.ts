import type { LoadResult } from '@red/historisation';
import type { RunInfo } from '@red/registry';
import { describeCounts } from './describe-values.js';
import type { Listing } from './print-listing.js';

export function runCounts({ counts }: RunInfo): string {
  const tables = Object.entries(counts).filter(([, figures]) => describeCounts(figures) !== '');
  return tables
    .map(([table, figures]) => (tables.length > 1 ? `${table}: ` : '') + describeCounts(figures))
    .join('; ');
}

/** What a run did: the file name for a load, and otherwise the kind of run. */
export function runWork({ kind, file, reverses }: RunInfo): string {
  if (reverses !== undefined) return `reversal of ${reverses}`;
  return file?.name ?? kind;
}

export function describeRun(run: RunInfo): string {
  const about = [runWork(run), run.table && `table ${run.table}`, run.businessDate, run.status];
  return `Run ${run.id}: ${[...about, runCounts(run)].filter(Boolean).join(', ')}.`;
}

export function loadListing(items: readonly LoadResult[]): Listing<LoadResult> {
  return {
    items,
    header: ['run', 'status', 'business_date', 'known_at', ...Object.keys(items[0]?.counts ?? {})],
    lines: (load) => [[load.id, load.status, load.businessDate, load.knownAt, ...Object.values(load.counts)]],
  };
}
