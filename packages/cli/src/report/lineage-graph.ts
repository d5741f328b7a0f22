import type { RunInfo } from '@red/registry';
import type { ReportFacts } from './report-facts.js';

export interface LineageNode {
  readonly kind: 'source' | 'table' | 'mart' | 'work';
  readonly name: string;
}

export interface LineageEdge {
  readonly from: LineageNode;
  readonly to: LineageNode;
  readonly kind: 'feeds' | 'referred';
}

export interface Lineage {
  readonly nodes: readonly LineageNode[];
  readonly edges: readonly LineageEdge[];
}

const maxSourcesOfTable = 3;

/** What feeds what, according to the runs that have not been reversed, the tables' references and the marts' inputs. */
export function lineageGraph({ runs, tables, marts }: ReportFacts): Lineage {
  const nodes = new Map<string, LineageNode>();
  const edges: LineageEdge[] = [];
  function node(kind: LineageNode['kind'], name: string, of: string = ''): LineageNode {
    const id = JSON.stringify([kind, name, of]);
    if (!nodes.has(id)) nodes.set(id, { kind, name });
    return nodes.get(id) as LineageNode;
  }
  function link(from: LineageNode, to: LineageNode, kind: LineageEdge['kind'] = 'feeds'): void {
    if (from !== to && !edges.some((edge) => edge.from === from && edge.to === to))
      edges.push({ from, to, kind });
  }
  const outputOf = ({ kind, table, parameters }: RunInfo): LineageNode =>
    kind === 'mart refresh'
      ? node('mart', String(parameters.mart))
      : node(table ? 'table' : 'work', table ?? kind);

  const inForce = runs.filter(({ status, reverses }) => status === 'done' && reverses === undefined);
  for (const { name, references } of tables) {
    const table = node('table', name);
    const loads = inForce.filter((run) => run.kind === 'load' && run.table === name);
    for (const source of sourceNames(loads)) link(node('source', source, name), table);
    for (const reference of references) link(node('table', reference.table), table, 'referred');
  }
  for (const { name, reads } of marts) {
    const mart = node('mart', name);
    for (const table of [...reads.tables, ...reads.others]) link(node('table', table), mart);
    for (const other of reads.marts) link(node('mart', other), mart);
  }
  const byGroup = new Map(inForce.map((run) => [run.group, run]));
  for (const run of inForce.filter(({ kind }) => kind !== 'mart refresh')) {
    for (const earlier of run.dependsOn.flatMap((group) => byGroup.get(group) ?? []))
      link(outputOf(earlier), outputOf(run));
  }
  return { nodes: [...nodes.values()], edges };
}

/** Files whose names differ only in their numbers are one source. */
function sourceNames(loads: readonly RunInfo[]): string[] {
  const byPattern = new Map<string, string>();
  for (const { file, channel } of loads) {
    const name = file?.name ?? channel ?? 'records';
    const pattern = name.replace(/\d(?:[\dT_.:-]*\d)?/g, '*');
    byPattern.set(pattern, (byPattern.get(pattern) ?? name) === name ? name : pattern);
  }
  const names = [...byPattern.values()];
  if (names.length <= maxSourcesOfTable) return names;
  return [...names.slice(0, maxSourcesOfTable - 1), `${names.length - maxSourcesOfTable + 1} other sources`];
}
