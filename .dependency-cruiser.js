/** The layers of `@red/historisation`. Each imports only those before it, so `model` imports none. */
const layers = [
  'model',
  'delivery',
  'views',
  'store',
  'history',
  'privacy',
  'reversal',
  'schema',
  'read',
  'checks',
  'load',
  'edit',
  'repair',
  'export',
];
const src = '^packages/historisation/src/';
const anyOf = (folders) => `${src}(?:${folders.join('|')})/`;

export default {
  forbidden: [
    { name: 'no-circle-of-files', from: {}, to: { circular: true } },
    { name: 'no-circle-of-folders', scope: 'folder', from: {}, to: { circular: true } },
    ...layers.map((layer, index) => ({
      name: `${layer}-imports-only-lower-layers`,
      from: { path: anyOf([layer]) },
      to: { path: src, pathNot: anyOf(layers.slice(0, index + 1)) },
    })),
    {
      name: 'load-meets-privacy-in-one-file',
      from: { path: anyOf(['load']) },
      to: { path: anyOf(['privacy']), pathNot: 'privacy/loads/load-privacy\\.ts$' },
    },
    {
      name: 'every-file-is-in-a-layer',
      from: { path: src, pathNot: [anyOf(layers), `${src}(?:internal/)?index\\.ts$`] },
      to: {},
    },
  ].map((rule) => ({ ...rule, severity: 'error' })),
  options: {
    includeOnly: '^packages/[^/]+/src/',
    // Type-only imports count too.
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
  },
};
