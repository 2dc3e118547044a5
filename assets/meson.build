asset_table = custom_target(
  'asset_table',
  output: 'asset_table.c',
  depfile: 'asset_table.d',
  command: [find_program('embed.py'), '@OUTPUT@', '@DEPFILE@'],
)
