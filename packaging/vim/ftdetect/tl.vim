autocmd BufRead,BufNewFile *.tl setlocal filetype=tl commentstring=//\ %s
