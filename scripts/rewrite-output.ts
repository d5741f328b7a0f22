import { parseAst } from 'rollup/parseAst';

// Three changes to the built JavaScript for which esbuild has no setting.

interface Span {
  readonly start: number;
  readonly end: number;
}

interface SyntaxNode extends Span {
  readonly type: string;
  readonly properties?: readonly SyntaxNode[];
}

const byStart = (left: Span, right: Span): number => left.start - right.start;

/** Rewrites parts of a text, which must be in order and must not overlap. */
function rewrite(code: string, spans: readonly Span[], change: (text: string) => string): string {
  const parts = spans.map(
    ({ start, end }, index) => code.slice(spans[index - 1]?.end, start) + change(code.slice(start, end)),
  );
  return parts.join('') + code.slice(spans.at(-1)?.end);
}

/** A function or class gets its name from its variable, so it must not be wrapped. A bundler can drop these as they are. */
const plainValue = /^(?:Literal|Identifier|(?:Function|ArrowFunction|Class)Expression)$/;

/**
 * Lets an application's bundler drop every top-level variable that it does not use. `sideEffects: false` promises the
 * same, but only for whole files, and the build joins a package into a few. Without this, `const codecs = { ... }`
 * would keep every parser in a bundle that reads no value.
 */
export function markVariablesPure(code: string): string {
  const values = parseAst(code)
    .body.flatMap((statement) => (statement.type === 'VariableDeclaration' ? statement.declarations : []))
    .flatMap(({ init }) => (init && !plainValue.test(init.type) ? [init as unknown as Span] : []));
  return rewrite(code, values, (value) => `/* @__PURE__ */ (() => (${value}))()`);
}

/** For CommonJS, because Jest refuses `import()`. The module is still loaded only when the expression runs. */
export function requireInPlaceOfImport(code: string): string {
  if (!code.includes('import(')) return code;
  // A bundler accepts a missing module, such as an optional peer, only if the `require` stands in a `try`.
  return rewrite(
    code,
    nodesOf(code, 'ImportExpression').sort(byStart),
    (call) =>
      `(async () => { try { const loaded = require${call.slice('import'.length)}; ` +
      'return { default: loaded, ...loaded }; } catch (error) { throw error; } })()',
  );
}

/**
 * Turns `{ ...a, b }` into `{ ...null, ...a, b }`, which means the same. Node 20 takes a shortcut for an object that
 * starts with a spread, and then runs slower on what it has made: a small load in memory takes a fifth longer.
 */
export function speedUpSpreads(code: string): string {
  if (!/\{\s*\.\.\./.test(code)) return code;
  const places = nodesOf(code, 'ObjectExpression').flatMap(({ properties: [first] = [] }) =>
    first?.type === 'SpreadElement' ? [{ start: first.start, end: first.start }] : [],
  );
  return rewrite(code, places.sort(byStart), () => '...null, ');
}

function nodesOf(code: string, type: string): SyntaxNode[] {
  const found: SyntaxNode[] = [];
  function visit(node: unknown): void {
    if (typeof node !== 'object' || node === null) return;
    if ('type' in node && node.type === type) found.push(node as SyntaxNode);
    for (const child of Object.values(node)) visit(child);
  }
  visit(parseAst(code));
  return found;
}
