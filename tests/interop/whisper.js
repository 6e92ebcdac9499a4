// Whisper-tiny as Hugging Face has it, and speech for it.
import { dirname } from 'node:path';
import { ensureProgram } from '../../scripts/system-packages.js';
import { hubFile, madeBy } from './resources.js';

const FILES = [
  ...['config', 'generation_config', 'preprocessor_config', 'tokenizer', 'tokenizer_config'].map(
    (name) => `${name}.json`,
  ),
  ...['encoder_model', 'decoder_model_merged'].flatMap((name) => [
    `onnx/${name}.onnx`,
    `onnx/${name}_quantized.onnx`,
  ]),
];

export async function whisperFolder() {
  const [config] = await Promise.all(FILES.map((file) => hubFile('Xenova/whisper-tiny', file)));
  return dirname(config);
}

/** A folder with a .wav for each text. `speaker` is john, ljspeech or cori. */
export async function clipsOf(speaker, texts) {
  ensureProgram('espeak-ng');
  const [accent, quality] = speaker === 'cori' ? ['en_GB', 'high'] : ['en_US', 'medium'];
  const voice = `en/${accent}/${speaker}/${quality}/${accent}-${speaker}-${quality}.onnx`;
  const files = await Promise.all(
    [voice, `${voice}.json`].map((file) => hubFile('rhasspy/piper-voices', file)),
  );
  return madeBy('speech', ...files, texts.join('\n'));
}

/** With Whisper's inputs and outputs, but small and random. */
export async function smallWhisperFolder() {
  const settings = FILES.filter((file) => file.endsWith('.json'));
  const [config] = await Promise.all(settings.map((file) => hubFile('Xenova/whisper-tiny', file)));
  return madeBy('small_whisper', dirname(config));
}
