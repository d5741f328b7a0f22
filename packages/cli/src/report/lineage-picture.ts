import { Graph, layout } from '@dagrejs/dagre';
import stringWidth from 'string-width';
import { shortened } from '../output/shortened.js';
import { characterWidth, type Markup, markup } from '../pictures/markup.js';
import type { Lineage, LineageEdge, LineageNode } from './lineage-graph.js';

interface Point {
  readonly x: number;
  readonly y: number;
}

const spacing = { nodesep: 14, edgesep: 10, ranksep: 40, marginx: 2, marginy: 4 };
const nodeHeight = 30;
const maxLabelWidth = 22;

export function lineagePicture({ nodes, edges }: Lineage): Markup {
  const ids = new Map(nodes.map((node, index) => [node, String(index)]));
  const id = (node: LineageNode): string => ids.get(node) as string;
  const graph = new Graph().setGraph({ rankdir: 'LR', ...spacing });
  // All nodes get the same width, so that arrows bend only in the gaps between the columns.
  const widest = Math.max(...nodes.map(({ name }) => stringWidth(shortened(name, maxLabelWidth))));
  for (const node of nodes)
    graph.setNode(id(node), { width: widest * characterWidth + 20, height: nodeHeight });
  // The higher weight keeps a source beside its table.
  for (const { from, to } of edges)
    graph.setEdge(id(from), id(to), { weight: from.kind === 'source' ? 4 : 1 });
  layout(graph);

  function box(node: LineageNode): Markup {
    const { x, y, width } = graph.node(id(node));
    return markup`<g class="node ${node.kind}"><title>${node.name}</title><rect x="${x - width / 2}" y="${y - nodeHeight / 2}" width="${width}" height="${nodeHeight}" rx="6"/><text x="${x}" y="${y + 4}" text-anchor="middle">${shortened(node.name, maxLabelWidth)}</text></g>
`;
  }
  function arrow({ from, to, kind }: LineageEdge): Markup {
    const [start, end] = [graph.node(id(from)), graph.node(id(to))];
    const side = Math.sign(end.x - start.x) / 2;
    // The layout has a point in every gap and every column that the arrow passes.
    const passed: Point[] = graph
      .edge(id(from), id(to))
      .points.slice(1, -1)
      .filter((_: Point, index: number) => index % 2 === 1);
    const between = passed.flatMap(({ x, y }) => [
      { x: x - side * start.width, y },
      { x: x + side * start.width, y },
    ]);
    const points = [
      { x: start.x + side * start.width, y: start.y },
      ...between,
      { x: end.x - side * end.width, y: end.y },
    ];
    return markup`<path class="edge ${kind}" marker-end="url(#arrow)" d="${curve(points)}"/>
`;
  }

  const { width = 0, height = 0 } = graph.graph();
  const kinds = new Set(nodes.map(({ kind }) => kind));
  return markup`<div class="scrolls"><svg class="lineage" viewBox="0 0 ${width} ${height}" style="max-width: ${width}px; min-width: ${width * 0.75}px" role="img" aria-label="Lineage">
<marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto"><path d="M0 0L8 4L0 8z"/></marker>
${edges.map(arrow)}${nodes.map(box)}</svg></div>
<p class="legend">${[...kinds].map((kind) => markup`<span><i class="${kind}"></i>${kind}</span>`)}${
    edges.some(({ kind }) => kind === 'referred') &&
    markup`<span>Dashed: from a table to one that refers to it</span>`
  }</p>`;
}

function curve(points: readonly Point[]): Markup[] {
  return points.map(({ x, y }, index) => {
    const before = points[index - 1];
    if (!before) return markup`M${x} ${y}`;
    const middle = (before.x + x) / 2;
    return markup`C${middle} ${before.y} ${middle} ${y} ${x} ${y}`;
  });
}
