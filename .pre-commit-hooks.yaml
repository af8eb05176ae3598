- id: norconex-configcheck
  name: Check Norconex configs
  description: Checks every crawler config when a config or a file that it may read changes.
  entry: norconex-py configcheck
  language: python
  # A changed fragment is only checked through the configs that use it, so the hook takes folders.
  args: ["."]
  pass_filenames: false
  files: (?i)\.(xml|variables|properties|map|txt|template|vm|py)$
