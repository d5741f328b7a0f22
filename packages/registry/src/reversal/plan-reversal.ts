import { RedError } from '@red/core';
import { type Advice, advise, dependencyOrder, remedy } from '@red/core/internal';
import { type RunInfo, reversalKind } from '../runs/model/run.js';
import type { Reversal } from './define-reversal.js';

interface ReversalRules {
  readonly cascade: boolean;
  readonly purge: boolean;
  readonly reversibleKinds: ReadonlyMap<string, Pick<Reversal, 'undoesFailed'>>;
}

/**
 * The runs to reverse, each after all that depend on it. `dependants` are the loaded dependants of it and
 * of its `parts`, indirect ones too. The parts go with it in any case.
 */
export function planReversal(
  run: RunInfo,
  parts: readonly RunInfo[],
  dependants: readonly RunInfo[],
  rules: ReversalRules,
): RunInfo[] {
  if (run.status === 'reversed' && (!rules.purge || run.purgedBy !== undefined)) throw alreadyReversed(run);
  const obstacle = obstacleTo(run, rules);
  if (obstacle) throw notReversible(advise`Run ${run.id} cannot be reversed: ${obstacle}`, [run]);
  if (dependants.length > 0 && !rules.cascade) throw hasDependants(run, dependants);

  const blocking = dependants.filter((dependant) => obstacleTo(dependant, rules));
  if (blocking.length > 0) {
    throw notReversible(
      advise`Run ${run.id} has dependants of a kind for which this handle knows no reversal: ${listed(blocking)}. Supply one with ${remedy.call('defineReversal')}`,
      blocking,
    );
  }
  return dependantsFirst(run, [...parts, ...dependants]);
}

function obstacleTo({ kind, status }: RunInfo, rules: ReversalRules): string | Advice | undefined {
  if (kind === reversalKind) return 'it is a reversal itself. Load the data again instead';
  if (status === 'failed' && rules.reversibleKinds.get(kind)?.undoesFailed) return undefined;
  if (status !== 'done' && status !== 'reversed') {
    return `its status is '${status}', and only a run that is done has data to take back`;
  }
  if (rules.reversibleKinds.has(kind)) return undefined;
  return advise`this handle knows no reversal for the kind ${JSON.stringify(kind)}. Supply one with ${remedy.call('defineReversal')}`;
}

function dependantsFirst(run: RunInfo, dependants: readonly RunInfo[]): RunInfo[] {
  const byGroup = new Map(dependants.toSorted((a, b) => a.id - b.id).map((each) => [each.group, each]));
  const order = dependencyOrder(
    byGroup.values(),
    ({ dependsOn }) => dependsOn.flatMap((group) => byGroup.get(group) ?? []),
    (cycle) => notReversible(advise`The dependants of run ${run.id} depend on each other`, cycle),
  );
  return [run, ...order.keys()].reverse();
}

function listed(runs: readonly RunInfo[]): string {
  const names = runs
    .slice(0, 20)
    .map(({ id, group, kind, table }) => `run ${id} (${kind}${table ? ` of ${table}` : ''}, group ${group})`);
  return names.join(', ') + (runs.length > names.length ? ` and ${runs.length - names.length} more` : '');
}

function alreadyReversed({ id, reversedBy, purgedBy }: RunInfo): RedError {
  const rest =
    purgedBy === undefined
      ? advise`Pass ${remedy.option('purge', true)} to remove its data as well`
      : 'Its data is purged';
  return new RedError(
    'ALREADY_REVERSED',
    advise`Run ${id} was already reversed by run ${String(reversedBy)}. Nothing was changed. ${rest}.`,
    { details: { run: id, reversedBy } },
  );
}

function notReversible(reason: Advice, runs: readonly RunInfo[]): RedError {
  return new RedError('NOT_REVERSIBLE', advise`${reason}. Nothing was changed.`, {
    details: { runs: runs.map(({ id }) => id) },
  });
}

function hasDependants(run: RunInfo, dependants: readonly RunInfo[]): RedError {
  return new RedError(
    'HAS_DEPENDANTS',
    advise`Other runs build on run ${run.id}: ${listed(dependants)}. Nothing was changed. Reverse them first, or pass ${remedy.option('cascade', true)}.`,
    { details: { run: run.id, dependants: dependants.map(({ id }) => id) } },
  );
}
