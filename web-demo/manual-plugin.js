// Serves the manual beside the demo, as HTML pages under manual/.
import { readdirSync, readFileSync } from 'node:fs';
import { Marked } from 'marked';
import { gfmHeadingId } from 'marked-gfm-heading-id';

const root = new URL('..', import.meta.url);
const pageName = (path) => path.replace(/\.md(?=#|$)/, '.html');
const markdown = new Marked(gfmHeadingId(), {
  walkTokens(token) {
    if (token.type === 'link' && !token.href.includes(':')) token.href = pageName(token.href);
  },
});
const STYLE = `:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
  body { max-width: 52rem; margin: auto; padding: 1rem } img { max-width: 100% }
  pre, table { display: block; overflow-x: auto } table { border-collapse: collapse }
  pre, th, td { padding: 0.3rem 0.6rem; border: 1px solid #8886; text-align: left }`;

const pageOf = (text) => `<!doctype html><html lang="en"><meta charset="utf-8">
  <meta name="viewport" content="width=device-width"><title>tensorpress</title>
  <style>${STYLE}</style>${markdown.parse(text)}`;

function manualFiles() {
  const docs = readdirSync(new URL('docs', root), { recursive: true })
    .filter((name) => name.includes('.'))
    .map((name) => `docs/${name}`);
  return ['README.md', 'CHANGELOG.md', 'THIRD-PARTY.md', 'LICENSE', ...docs].map((path) => {
    const bytes = readFileSync(new URL(path, root));
    return {
      fileName: `manual/${pageName(path)}`,
      source: path.endsWith('.md') ? pageOf(String(bytes)) : bytes,
    };
  });
}

export const manual = () => ({
  name: 'manual',
  configureServer({ middlewares }) {
    const files = new Map(manualFiles().map(({ fileName, source }) => [`/${fileName}`, source]));
    middlewares.use(({ url }, response, next) =>
      files.has(url) ? response.end(files.get(url)) : next(),
    );
  },
  generateBundle() {
    for (const file of manualFiles()) this.emitFile({ type: 'asset', ...file });
  },
});
