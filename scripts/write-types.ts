import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import ts from 'typescript';

/**
 * Writes the declarations of the named packages to their folders in `outDir`, for ESM and for CommonJS. One program
 * serves all of them, and checks nothing: that is the job of `npm run typecheck`.
 */
export function writeTypes(sources: readonly string[], names: readonly string[], outDir: string): void {
  const { config } = ts.readConfigFile('tsconfig.json', ts.sys.readFile);
  const { options } = ts.parseJsonConfigFileContent(config, ts.sys, process.cwd());
  const program = ts.createProgram(sources, {
    ...options,
    noEmit: false,
    noCheck: true,
    declaration: true,
    emitDeclarationOnly: true,
  });
  const { diagnostics } = program.emit(undefined, (file, text) => {
    const [, name = '', path] = /packages\/([^/]+)\/src\/(.+)\.d\.ts$/.exec(file) ?? [];
    if (!names.includes(name)) return;
    const base = join(outDir, name, path as string);
    mkdirSync(dirname(base), { recursive: true });
    writeFileSync(`${base}.d.ts`, text);
    writeFileSync(`${base}.d.cts`, forCommonJs(text));
  });
  if (diagnostics.length > 0)
    throw new Error(ts.formatDiagnostics(diagnostics, ts.createCompilerHost(options)));
}

function forCommonJs(declarations: string): string {
  return (
    declarations
      .replace(/(from |import\()(['"])(\.[^'"]*)\.js\2/g, '$1$2$3.cjs$2')
      // That package is ESM only, and CommonJS has to say so to get its types.
      .replace(/^(import type .* from 'postgres');$/gm, "$1 with { 'resolution-mode': 'import' };")
  );
}
