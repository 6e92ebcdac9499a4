import { html } from 'lit-html';
import { live } from 'lit-html/directives/live.js';
import { dropped, picked } from '../dropped-files';
import { withFullStop } from '../format';
import type { Picked } from '../worker/context';

export const inputOf = (event: Event) => event.currentTarget as HTMLInputElement;

/** For a place that takes files of its own, which then don't replace the model. */
export const dropHandler = (take: (files: Promise<Picked>) => void) => (event: DragEvent) => {
  event.stopPropagation();
  document.body.classList.remove('dragging');
  if (!event.dataTransfer?.types.includes('Files')) return;
  event.preventDefault();
  take(dropped(event.dataTransfer));
};

/** A button that picks files, and takes those that are dropped on it. */
export function filePicker(
  id: string,
  label: string,
  take: (files: Promise<Picked>) => void,
  { isFolder = false } = {},
) {
  function onChange(event: Event) {
    const input = inputOf(event);
    if (input.files?.length) take(Promise.resolve(picked(input.files)));
    // So that the same file can be picked again.
    input.value = '';
  }
  return html`<label class="button" @drop=${dropHandler(take)}>${label}<input id=${id} type="file" multiple ?webkitdirectory=${isFolder} @change=${onChange} /></label>`;
}

export const checkbox = (
  id: string,
  label: string,
  isChecked: boolean,
  set: (isChecked: boolean) => void,
  { isDisabled = false } = {},
) =>
  html`<label><input id=${id} type="checkbox" .checked=${live(isChecked)} ?disabled=${isDisabled} @change=${(event: Event) => set(inputOf(event).checked)} /> ${label}</label>`;

export const choice = <T extends string | number>(
  id: string,
  label: string,
  options: readonly T[],
  chosen: T,
  set: (option: T) => void,
  { isDisabled = false } = {},
) =>
  html`<label>${label}
    <select id=${id} ?disabled=${isDisabled} @change=${(event: Event) => set(options[(event.currentTarget as HTMLSelectElement).selectedIndex])}>
      ${options.map((option) => html`<option .selected=${live(option === chosen)}>${option}</option>`)}
    </select>
  </label>`;

/** What was given, and the way to take it back. */
export const given = (id: string, name: string, remove: () => void) =>
  html`<span class="given">${name} <button type="button" id="remove-${id}" aria-label="Remove ${name}" @click=${remove}>Remove</button></span>`;

export const notes = (id: string, texts: string[] = []) =>
  html`<div id=${id}>${texts.map((text) => html`<p class="note">${text}</p>`)}</div>`;

export const warningNotes = (id: string, messages: string[] = []) =>
  notes(
    id,
    messages.map((message) => `Warning: ${withFullStop(message)}`),
  );
