# AppTest renders nothing for an st.App, so it is given this.
from mfwm.ui.shell import main

main()
